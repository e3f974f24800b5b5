"""The encoder-decoder: one network reads the question into a vector h, another writes from h."""

from typing import Any

import numpy as np

from scratchnn.backend import Array
from scratchnn.decoding.beam import Hypothesis, beam_search
from scratchnn.decoding.greedy import greedy
from scratchnn.errors import InputError
from scratchnn.layers.composite import Composite
from scratchnn.layers.indices import lengths_if_padded
from scratchnn.layers.stepping import stepper
from scratchnn.layers.walk import for_use, training
from scratchnn.models.answering import answer_step, start_ids
from scratchnn.models.architecture import Architecture
from scratchnn.models.base import Model, check_padded


class Encoder(Composite):
    """(N, S) ids -> h, (N, H). Every step's output is left in `hs`.

    `arch` chooses another cell, more layers, dropout and so on. `options` are for its `stack`.
    """

    def __init__(
        self,
        vocab_size: int,
        wordvec_size: int | None,
        hidden_size: int,
        arch: Architecture | None = None,
        **options: Any,
    ) -> None:
        arch, V, D, H = arch or Architecture(), vocab_size, wordvec_size, hidden_size
        self.embed = arch.embedding(V, D)
        self.lstm = arch.stack(D or V, H, **options)
        super().__init__(self.embed, self.lstm)

    def forward(self, xs: Array) -> Any:
        self.hs = self.lstm.forward(self.embed.forward(xs), lengths=lengths_if_padded(xs))
        return self.lstm.h

    def backward(self, dh: Any) -> None:
        self.embed.backward(self.lstm.backward(None, dstate=[dh]))


class Decoder(Composite):
    """The answer so far, (N, T) ids, and the encoder's h -> the next tokens' scores, (N, T, V)."""

    # Whether a vector from the encoder is joined to the LSTM's input, and to the output layer's
    lstm_gets_h, output_gets_context = False, False
    source_lengths: Array | None = None  # of the questions, if some are padded

    def __init__(
        self,
        vocab_size: int,
        wordvec_size: int | None,
        hidden_size: int,
        arch: Architecture | None = None,
    ) -> None:
        arch, V, D, H = arch or Architecture(), vocab_size, wordvec_size, hidden_size
        self.embed = arch.embedding(V, D)
        self.lstm = arch.stack(H * self.lstm_gets_h + (D or V), H)
        for layer in self.lstm.layers:  # as in the book, it can be fed a token at a time
            layer.goes_on = True
        self.affine = arch.output(H * self.output_gets_context + H, V)
        super().__init__(self.embed, self.lstm, self.affine)

    def forward(self, xs: Array, h: Any) -> Array:
        self.lstm.set_state(h)  # c starts at zero
        return self.affine.forward(self.lstm.forward(self.embed.forward(xs)))

    def backward(self, dscores: Array) -> Any:
        self.embed.backward(self.lstm.backward(self.affine.backward(dscores)))
        return self.lstm.dh

    def generate(self, h: Any, start_id: int, sample_size: int) -> list[int]:
        """For one question. The likeliest token at each step is fed back as the next input."""
        step, state = answer_step(self, h, self.source_lengths)
        return list(greedy(step, state, start_ids(start_id, 1), sample_size)[0].tolist())


class Seq2seq(Model):
    """Questions `xs`, (N, S), and answers `ts`, (N, T), which begin with a start token.

    Rows of either may be padded at the end with -1. `wordvec_size=None` reads one-hot vectors,
    `bidirectional` applies to the encoder, and `options` are those of `Architecture`.
    """

    encoder: Any
    decoder: Any

    def __init__(
        self,
        vocab_size: int,
        wordvec_size: int | None,
        hidden_size: int,
        *,
        target_vocab_size: int | None = None,
        bidirectional: bool = False,
        **options: Any,
    ) -> None:
        self._configure(
            {"bidirectional": bidirectional, **options},
            vocab_size=vocab_size,
            wordvec_size=wordvec_size,
            hidden_size=hidden_size,
            target_vocab_size=target_vocab_size,
        )
        arch = Architecture(**options)
        self.encoder, self.decoder = self._halves(wordvec_size, hidden_size, arch, bidirectional)
        self.softmax = arch.loss()
        super().__init__(self.encoder, self.decoder)

    def _halves(
        self, D: int | None, H: int, arch: Architecture, both_ways: bool
    ) -> tuple[Any, Any]:
        encoder = Encoder(self.vocab_size, D, H, arch, bidirectional=both_ways)
        return encoder, Decoder(self.target_vocab_size, D, H, arch)

    def forward(self, xs: Array, ts: Array, train_flg: bool = True) -> Array:
        xs, ts = self.check(xs, ts)
        if ts.shape[1] < 2:
            raise InputError("each row of ts needs a start token and at least one token after it")
        with training(self, train_flg):
            h = self.encoder.forward(xs)
            self.decoder.source_lengths = lengths_if_padded(xs)
            # Teacher forcing: the decoder reads the true answer, one step behind what it predicts.
            scores = self.decoder.forward(ts[:, :-1], h)
            self.decoder.source_lengths = None
            return self.softmax.forward(scores, ts[:, 1:])

    def backward(self, dout: float = 1) -> None:
        dh = self.decoder.backward(self.softmax.backward(dout))
        self.encoder.backward(dh)

    def count_targets(self, ts: np.ndarray) -> int:
        return super().count_targets(ts[..., 1:])

    def generate(self, xs: Array, start_id: int, sample_size: int) -> list[int]:
        """The answer to one question, (1, S), without its start token."""
        if len(xs) != 1:
            raise InputError(
                f"generate takes one question, (1, S); for {len(xs)}, use generate_batch"
            )
        if getattr(type(self.decoder), "generate", Decoder.generate) is Decoder.generate:
            return list(self.generate_batch(xs, start_id, sample_size)[0].tolist())
        h, lengths = self._encoded(xs)
        decoder = for_use(self.decoder)
        decoder.source_lengths = lengths
        return list(decoder.generate(h, start_id, sample_size))

    def generate_batch(
        self, xs: Array, start_id: int, sample_size: int, *, end_id: int | None = None
    ) -> np.ndarray:
        """(N, S) -> (N, sample_size): the likeliest token at each step, and -1 after `end_id`."""
        step, state = answer_step(self.decoder, *self._encoded(xs))
        return greedy(
            step, state, start_ids(start_id, len(xs), self.target_vocab_size), sample_size, end_id
        )

    def beam_search(
        self,
        xs: Array,
        start_id: int,
        end_id: int,
        max_length: int | np.ndarray,
        *,
        width: int = 5,
        length_penalty: float = 1.0,
    ) -> list[list[Hypothesis]]:
        """Each question's `width` best answers, best first. `max_length` may differ by question."""
        step, state = answer_step(self.decoder, *self._encoded(xs))
        starts = start_ids(start_id, len(xs), self.target_vocab_size)
        return beam_search(step, state, starts, end_id, max_length, width, length_penalty)

    def _encoded(self, xs: Any) -> tuple[Any, Array | None]:
        xs = check_padded("xs", xs, self.vocab_size) if self.vocab_size else xs
        return stepper(self.encoder, _encode)(None, xs)[0], lengths_if_padded(xs)


def _encode(encoder: Any, xs: Array) -> Any:
    return encoder.forward(xs)
