"""The encoder-decoder: one network reads the question into h, and another writes from h."""

from typing import Any

import numpy as np

from scratchnn.backend import Array, to_device
from scratchnn.decoding import Step
from scratchnn.decoding.beam import Hypothesis, beam_search
from scratchnn.decoding.greedy import greedy
from scratchnn.errors import InputError
from scratchnn.layers.base import Layer
from scratchnn.layers.book_style import call, inference_on_copy, reset_state, train_flg_mode
from scratchnn.layers.indices import lengths_if_padded
from scratchnn.layers.stepping import run_step, state_from
from scratchnn.models.architecture import Architecture
from scratchnn.models.base import Model, check_padded
from scratchnn.models.inference import scorer, start_ids, step_function


class Encoder(Layer):
    """Maps ids, (N, S), to h, (N, H). Every step's output is left in `hs`.

    `arch` chooses another cell, more layers, dropout and so on. `options` go to its `stack`.
    """

    compiled = True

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

    def forward(self, xs: Array) -> Any:
        self.hs = self.lstm.forward(self.embed.forward(xs), lengths=lengths_if_padded(xs))
        return self.lstm.h

    def backward(self, dh: Any) -> None:
        self.embed.backward(self.lstm.backward(None, dstate=[dh]))


class Decoder(Layer):
    """Maps the answer so far, (N, T) ids, and the encoder's h to the next scores, (N, T, V)."""

    compiled = True
    lstm_reads_h = False  # whether h is a further input of the LSTM, at every step
    output_reads_context = False  # whether a vector from the encoder goes to the output layer too

    def __init__(
        self,
        vocab_size: int,
        wordvec_size: int | None,
        hidden_size: int,
        arch: Architecture | None = None,
    ) -> None:
        arch, V, D, H = arch or Architecture(), vocab_size, wordvec_size, hidden_size
        self.embed: Any = arch.embedding(V, D)
        self.lstm = arch.stack(H * self.lstm_reads_h + (D or V), H, stateful=True)
        self.affine = arch.output(H * self.output_reads_context + H, V)

    def forward(self, xs: Array, h: Any, /) -> Array:
        self.lstm.set_state(h)  # c starts at zero
        return self.affine.forward(self.lstm.forward(self.embed.forward(xs)))

    def backward(self, dscores: Array) -> Any:
        self.embed.backward(self.lstm.backward(self.affine.backward(dscores)))
        return self.lstm.dh

    def step(self, xs: Array, state: Any, h: Any, /) -> tuple[Array, Any]:
        """`forward` for the next tokens alone. The state holds one for each of the three layers."""
        embed, lstm, affine = state or (None, state_from(self.lstm, h), None)
        xs, embed = run_step(self.embed, xs, embed)
        hs, lstm = run_step(self.lstm, xs, lstm)
        scores, affine = run_step(self.affine, hs, affine)
        return scores, (embed, lstm, affine)

    def generate(self, h: Any, start_id: int, sample_size: int) -> list[int]:
        """Answer one question. The likeliest token at each step is fed back as the next input."""
        step, state = answer_step(self, h, None)
        return list(greedy(step, state, start_ids(start_id, 1), sample_size)[0].tolist())


def answer_step(decoder: Any, encoded: Any, lengths: Array | None) -> tuple[Step, Any]:
    """Return a `Step` that writes the answers, and its first state.

    The state also holds the encoded questions, because beam search reorders their rows with it.
    """
    decoder_step = step_function(decoder)

    def step(state: Any, ids: Array) -> tuple[Array, Any]:
        decoder_state, *questions = state
        scores, decoder_state = decoder_step(decoder_state, ids[:, None], *questions)
        return scores[:, 0], (decoder_state, *questions)

    return step, (None, encoded, None if lengths is None else to_device(lengths))


class Seq2seq(Model):
    """Maps questions `xs`, (N, S), to answers `ts`, (N, T), which begin with a start token.

    Rows of either may be padded at the end with -1. `wordvec_size=None` reads one-hot vectors,
    `bidirectional` applies to the encoder, and `options` are those of `Architecture`.
    """

    compiled = True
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
        self.configure(
            {"bidirectional": bidirectional, **options},
            vocab_size=vocab_size,
            wordvec_size=wordvec_size,
            hidden_size=hidden_size,
            target_vocab_size=target_vocab_size,
        )
        arch = Architecture(**options)
        self.encoder, self.decoder = self.new_halves(wordvec_size, hidden_size, arch, bidirectional)
        self.softmax = arch.loss()

    def new_halves(self, D: int | None, H: int, arch: Architecture, bidirectional: bool) -> Any:
        encoder = Encoder(self.vocab_size, D, H, arch, bidirectional=bidirectional)
        return encoder, Decoder(self.target_vocab_size, D, H, arch)

    def forward(self, xs: Array, ts: Array, train_flg: bool = True) -> Array:
        xs, ts = self.check(xs, ts)
        if ts.shape[1] < 2:
            raise InputError("each row of ts needs a start token and at least one token after it")
        with train_flg_mode(self, train_flg):
            h = self.encoder.forward(xs)
            # Teacher forcing: the decoder reads the true answer, one step behind what it predicts.
            scores = call(self.decoder.forward, ts[:, :-1], h, lengths=lengths_if_padded(xs))
            return self.softmax.forward(scores, ts[:, 1:])

    def backward(self, dout: float = 1) -> None:
        dh = self.decoder.backward(self.softmax.backward(dout))
        self.encoder.backward(dh)
        reset_state(self.decoder)  # the next batch has other questions

    def count_targets(self, ts: np.ndarray) -> int:
        return super().count_targets(ts[..., 1:])

    def generate(self, xs: Array, start_id: int, sample_size: int) -> list[int]:
        """Return the answer to one question, (1, S), without its start token."""
        if len(xs) != 1:
            raise InputError(
                f"generate takes one question, (1, S); for {len(xs)}, use generate_batch"
            )
        if getattr(type(self.decoder), "generate", Decoder.generate) is Decoder.generate:
            return list(self.generate_batch(xs, start_id, sample_size)[0].tolist())
        with inference_on_copy(self.decoder) as decoder:  # it has a `generate` in the book's style
            return list(decoder.generate(self._encode(xs)[0], start_id, sample_size))

    def generate_batch(
        self, xs: Array, start_id: int, sample_size: int, *, end_id: int | None = None
    ) -> np.ndarray:
        """Answer greedily. The result is (N, sample_size), and is padded with -1 after `end_id`."""
        step, state = answer_step(self.decoder, *self._encode(xs))
        starts = start_ids(start_id, len(xs), self.target_vocab_size)
        return greedy(step, state, starts, sample_size, end_id)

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
        """Find each question's `width` best answers. `max_length` may differ for each question."""
        step, state = answer_step(self.decoder, *self._encode(xs))
        starts = start_ids(start_id, len(xs), self.target_vocab_size)
        return beam_search(step, state, starts, end_id, max_length, width, length_penalty)

    def _encode(self, xs: Any) -> tuple[Any, Array | None]:
        xs = check_padded("xs", xs, self.vocab_size) if self.vocab_size else xs
        return scorer(self.encoder, _forward)(xs), lengths_if_padded(xs)


def _forward(encoder: Any, xs: Array) -> Any:
    return encoder.forward(xs)
