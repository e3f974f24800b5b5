"""The tagger: one output for each input position, with no encoder and no decoder.

As a translator it has to write the n-th word on reading the n-th word. That is its lesson.
"""

from typing import Any

import numpy as np

from scratchnn.backend import Array, to_cpu
from scratchnn.layers.bidirectional import TimeBidirectional
from scratchnn.layers.indices import lengths_if_padded
from scratchnn.layers.recurrent import TimeRecurrent
from scratchnn.layers.stack import TimeStack
from scratchnn.layers.walk import for_use, training
from scratchnn.models.architecture import Architecture
from scratchnn.models.base import Model


class Chain(Model):
    """Each of the `layers` reads the one before. The last gives scores, for `loss_layer`."""

    loss_layer: Any

    def features(self, xs: Array, lengths: Array | None) -> Array:
        """What the last layer reads, (N, T, H)."""
        for layer in self.layers[:-1]:
            skips_padding = isinstance(layer, TimeStack | TimeRecurrent | TimeBidirectional)
            xs = (
                layer.forward(xs, lengths=lengths)
                if skips_padding and lengths is not None
                else layer.forward(xs)
            )
        return xs

    def scores(self, xs: Array) -> Array:
        """(N, T) -> (N, T, V)."""
        return self.layers[-1].forward(self.features(xs, lengths_if_padded(xs)))

    def forward(self, xs: Array, ts: Array, train_flg: bool = True) -> Array:
        xs, ts = self.check(xs, ts)
        with training(self, train_flg):
            return self.loss_layer.forward(self.scores(xs), ts)

    def backward(self, dout: Any = 1) -> None:
        for layer in [self.loss_layer, *reversed(self.layers)]:
            dout = layer.backward(dout)

    def predict(self, xs: Array, train_flg: bool = False) -> Array:
        """The scores, with no dropout unless `train_flg`."""
        return (self if train_flg else for_use(self)).scores(xs)

    def _target_shape(self, xs: np.ndarray) -> tuple[int | str, ...]:
        return xs.shape[1:]


class Tagger(Chain):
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
        arch, D, H = Architecture(**options), wordvec_size or vocab_size, hidden_size
        self.embed = arch.embedding(vocab_size, wordvec_size)
        self.stack = arch.stack(D, H, bidirectional=bidirectional)
        self.output = arch.output(H, self.target_vocab_size)
        self.loss_layer = arch.loss()
        super().__init__(self.embed, self.stack, self.output)

    def generate_batch(self, xs: Array) -> np.ndarray:
        """The likeliest token at each position, (N, T)."""
        return to_cpu(self.predict(xs).argmax(axis=2))
