"""The encoder-decoder: one network reads the question into a vector h, another writes from h."""

from collections.abc import Callable
from typing import Any

import numpy as np

from scratchnn.backend import Array, to_cpu, to_device
from scratchnn.decoding.beam import Hypothesis, beam_search
from scratchnn.decoding.greedy import greedy
from scratchnn.errors import InputError
from scratchnn.layers.base import Composite
from scratchnn.layers.cell import State
from scratchnn.layers.indices import already_checked, check_range
from scratchnn.models.architecture import Architecture
from scratchnn.models.base import Model, check_ids, check_padded, training


class Encoder(Composite):
    """(N, S) ids -> h, (N, H). Every step's output is left in `hs`."""

    def __init__(
        self, V: int, D: int | None, H: int, arch: Architecture, bidirectional: bool, **more: Any
    ) -> None:
        self.embed = arch.embedding(V, D)
        self.stack = arch.stack(D or V, H, bidirectional=bidirectional, **more)
        super().__init__(self.embed, self.stack)

    def forward(self, xs: Array, lengths: Array = None) -> Array:
        self.hs = self.stack.forward(self.embed.forward(xs), lengths=lengths)
        return self.stack.layers[-1].h

    def backward(self, dh: Array, dhs: Array = None) -> None:
        dstates = [*[()] * (len(self.stack.layers) - 1), (dh,)]  # h came from the top layer
        self.embed.backward(self.stack.backward(dhs, dstates=dstates))


class Decoder(Composite):
    """The tokens so far, (N, T), and the encoder's h -> what the output layer reads, (N, T, H)."""

    def __init__(
        self, V: int, D: int | None, H: int, arch: Architecture, peek_size: int = 0
    ) -> None:
        self.embed = arch.embedding(V, D)
        self.stack = arch.stack(peek_size + (D or V), H)
        self.output_size = H
        super().__init__(self.embed, self.stack)

    def first_states(self, h: Array) -> list[State]:
        """The lowest layer starts from the encoder's h. Everything else, c too, starts at zero."""
        return [(h,), *[()] * (len(self.stack.layers) - 1)]

    def last_states(self) -> list[State]:
        return [layer.state for layer in self.stack.layers]

    def forward(self, ids: Array, states: list[State], h: Array) -> Array:
        return self.stack.forward(self.embed.forward(ids), states=states)

    def backward(self, dout: Array) -> tuple[Array, ...]:
        """Returns the arguments of the encoder's backward."""
        self.embed.backward(self.stack.backward(dout))
        return (self.stack.layers[0].dh,)


class Seq2seq(Model):
    """Questions `xs`, (N, S), and answers `ts`, (N, T), which begin with a start token.

    Rows of either may be padded at the end with -1. `wordvec_size=None` reads one-hot vectors,
    `bidirectional` applies to the encoder, and `options` are those of `Architecture`.
    """

    decoder_type: Any = Decoder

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
        self._build(wordvec_size, hidden_size, Architecture(**options), bidirectional)
        super().__init__(self.encoder, self.decoder, self.output)

    def _build(self, D: int | None, H: int, arch: Architecture, bidirectional: bool) -> None:
        self.encoder = Encoder(self.vocab_size, D, H, arch, bidirectional)
        self.decoder = self.decoder_type(self.target_vocab_size, D, H, arch)
        self.output = arch.output(self.decoder.output_size, self.target_vocab_size)

    def prepare(self, xs: Array, ts: Array) -> tuple[Array, ...]:
        xs, lengths = check_padded("xs", xs, self.vocab_size)
        ts = check_ids("ts", ts, self.target_vocab_size, len(xs), "T")
        if ts.shape[1] < 2:
            raise InputError("each row of ts needs a start token and at least one token after it")
        # Teacher forcing: the decoder reads the true answer, one step behind what it must predict.
        return xs, lengths, np.maximum(ts[:, :-1], 0), ts[:, 1:]

    def count_targets(self, ts: np.ndarray) -> int:
        return super().count_targets(ts[:, 1:])

    def encode(self, xs: Array, lengths: Array) -> tuple[Array, ...]:
        """All that the decoder gets to know about the question, h first."""
        return (self.encoder.forward(xs, lengths),)

    def loss(self, *batch: Array) -> Array:
        xs, lengths, previous, targets = batch
        question = self.encode(xs, lengths)
        features = self.decoder.forward(previous, self.decoder.first_states(question[0]), *question)
        return self.output.forward(features, targets)

    def backward(self, dout: float = 1) -> None:
        self.encoder.backward(*self.decoder.backward(self.output.backward(dout)))

    def step(self, state: Any, ids: Array) -> tuple[Array, Any]:
        """For decoding: the state is the decoder's, together with the encoded question."""
        states, question = state
        scores = self.output.predict(self.decoder.forward(ids[:, None], states, *question))
        return scores[:, 0], (self.decoder.last_states(), question)

    def _decode(self, search: Callable[..., Any], xs: Array, start_id: int, *args: Any) -> Any:
        xs, lengths = check_padded("xs", xs, self.vocab_size)
        start = check_range(
            "start_id", to_cpu(start_id).reshape(1).repeat(len(xs)), self.target_vocab_size
        )
        with training(self, False), already_checked():
            question = self.encode(to_device(xs), None if lengths is None else to_device(lengths))
            state = self.decoder.first_states(question[0]), question
            return search(self.step, state, start, *args)

    def generate_batch(
        self, xs: Array, start_id: int, sample_size: int, *, end_id: int | None = None
    ) -> np.ndarray:
        """(N, S) -> (N, sample_size): the likeliest token at each step, and -1 after `end_id`."""
        return self._decode(greedy, xs, start_id, sample_size, end_id)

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
        return self._decode(beam_search, xs, start_id, end_id, max_length, width, length_penalty)

    def generate(self, xs: Array, start_id: int, sample_size: int) -> list[int]:
        """The answer to one question, (1, S), without its start token."""
        if len(xs) != 1:
            raise InputError(
                f"generate takes one question, (1, S); for {len(xs)}, use generate_batch"
            )
        return list(self.generate_batch(xs, start_id, sample_size)[0].tolist())
