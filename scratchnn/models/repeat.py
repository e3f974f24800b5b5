"""The repeat-vector encoder-decoder: the decoder reads h at every step, and never its own output.

The answer has a fixed width and no start token, and its padding is a token to predict.
"""

from typing import Any

import numpy as np

from scratchnn.backend import Array, to_cpu
from scratchnn.layers.recurrent import runs_only_cells
from scratchnn.layers.repeat import RepeatVector
from scratchnn.models.architecture import Architecture
from scratchnn.models.base import Model, check_fixed, check_ids, check_padded, training
from scratchnn.models.seq2seq import Encoder


class RepeatSeq2seq(Model):
    """Questions `xs`, (N, S), and answers `ts`, (N, output_length).

    `decoder_size` defaults to `hidden_size`, and `bidirectional` applies to both halves.
    The other arguments are those of `Seq2seq`.
    """

    def __init__(
        self,
        vocab_size: int,
        wordvec_size: int | None,
        hidden_size: int,
        output_length: int,
        *,
        target_vocab_size: int | None = None,
        decoder_size: int | None = None,
        bidirectional: bool = False,
        **options: Any,
    ) -> None:
        self._configure(
            {"bidirectional": bidirectional, **options},
            vocab_size=vocab_size,
            wordvec_size=wordvec_size,
            hidden_size=hidden_size,
            output_length=output_length,
            target_vocab_size=target_vocab_size,
            decoder_size=decoder_size,
        )
        arch, decoder_size = Architecture(**options), decoder_size or hidden_size
        self.encoder = Encoder(vocab_size, wordvec_size, hidden_size, arch, bidirectional)
        self.repeat = RepeatVector(check_fixed("output_length", output_length))
        self.decoder = arch.stack(hidden_size, decoder_size, bidirectional=bidirectional)
        self.output = arch.output(decoder_size, self.target_vocab_size)
        super().__init__(self.encoder, self.repeat, self.decoder, self.output)

    def prepare(self, xs: Array, ts: Array) -> tuple[Array, ...]:
        xs, lengths = check_padded("xs", xs, self.vocab_size)
        return xs, lengths, check_ids("ts", ts, self.target_vocab_size, len(xs), self.repeat.steps)

    def _features(self, xs: Array, lengths: Array) -> Array:
        h = self.encoder.forward(xs, lengths)
        if not runs_only_cells(self.decoder):
            return self.decoder.forward(self.repeat.forward(h))
        # The same, but h is dropped out and multiplied by Wx once, and not at every step.
        return self.decoder.forward(h[:, None], repeat=self.repeat.steps)

    def loss(self, *batch: Array) -> Array:
        xs, lengths, ts = batch
        return self.output.forward(self._features(xs, lengths), ts)

    def backward(self, dout: float = 1) -> None:
        self.encoder.backward(self.decoder.backward(self.output.backward(dout)).sum(axis=1))

    def predict(self, xs: Array) -> Array:
        """The scores, (N, output_length, V)."""
        with training(self, False):
            return self.output.predict(self._features(*check_padded("xs", xs, self.vocab_size)))

    def generate_batch(self, xs: Array) -> np.ndarray:
        """The likeliest token at each position, (N, output_length)."""
        return to_cpu(self.predict(xs).argmax(axis=2))
