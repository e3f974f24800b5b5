"""The tagger: one output for each input position, with no encoder and no decoder.

As a translator it has to write the n-th word on reading the n-th word. That is its lesson.
"""

from typing import Any

import numpy as np

from scratchnn.backend import Array, to_cpu
from scratchnn.models.architecture import Architecture
from scratchnn.models.base import Model, check_ids, check_padded, training


class Tagger(Model):
    """`xs` and `ts` are both (N, T). The arguments are those of `Seq2seq`."""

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
        self.embed = arch.embedding(vocab_size, wordvec_size)
        self.stack = arch.stack(
            wordvec_size or vocab_size, hidden_size, bidirectional=bidirectional
        )
        self.output = arch.output(hidden_size, self.target_vocab_size)
        super().__init__(self.embed, self.stack, self.output)

    def prepare(self, xs: Array, ts: Array) -> tuple[Array, ...]:
        xs, lengths = check_padded("xs", xs, self.vocab_size)
        return xs, lengths, check_ids("ts", ts, self.target_vocab_size, *xs.shape)

    def features(self, xs: Array, lengths: Array) -> Array:
        """What the output layer reads, (N, T, H)."""
        return self.stack.forward(self.embed.forward(xs), lengths=lengths)

    def loss(self, *batch: Array) -> Array:
        xs, lengths, ts = batch
        return self.output.forward(self.features(xs, lengths), ts)

    def backward(self, dout: float = 1) -> None:
        self.embed.backward(self.stack.backward(self.output.backward(dout)))

    def predict(self, xs: Array, train_flg: bool = False) -> Array:
        """The scores, (N, T, V)."""
        with training(self, train_flg):
            return self.output.predict(self.features(*check_padded("xs", xs, self.vocab_size)))

    def generate_batch(self, xs: Array) -> np.ndarray:
        """The likeliest token at each position, (N, T)."""
        return to_cpu(self.predict(xs).argmax(axis=2))
