"""The tagger gives one output for each input position. It has no encoder and no decoder.

As a translator it has to write the n-th word when it reads the n-th word, which shows why
translation needs an encoder and a decoder.
"""

from typing import Any

import numpy as np

from scratchnn.backend import Array, to_cpu
from scratchnn.layers.book_style import call, inference_on_copy, train_flg_mode
from scratchnn.layers.indices import lengths_if_padded
from scratchnn.models.architecture import Architecture
from scratchnn.models.base import Model


class Tagger(Model):
    """`xs` and `ts` are both (N, T). The arguments are those of `Seq2seq`."""

    compiled = True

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
        arch, D, H = Architecture(**options), wordvec_size or vocab_size, hidden_size
        self.embed = arch.embedding(vocab_size, wordvec_size)
        self.stack = arch.stack(D, H, bidirectional=bidirectional)
        self.output = arch.output(H, self.target_vocab_size)
        self.loss_layer = arch.loss()

    def scores(self, xs: Array) -> Array:
        hs = call(self.stack.forward, self.embed.forward(xs), lengths=lengths_if_padded(xs))
        return self.output.forward(hs)

    def forward(self, xs: Array, ts: Array, train_flg: bool = True) -> Array:
        xs, ts = self.check(xs, ts)
        with train_flg_mode(self, train_flg):
            return self.loss_layer.forward(self.scores(xs), ts)

    def backward(self, dout: float = 1) -> None:
        dhs = self.output.backward(self.loss_layer.backward(dout))
        self.embed.backward(self.stack.backward(dhs))

    def predict(self, xs: Array) -> Array:
        """Return the scores, (N, T, V)."""
        with inference_on_copy(self) as model:
            return model.scores(xs)

    def generate_batch(self, xs: Array) -> np.ndarray:
        """Return the likeliest token at each position, (N, T)."""
        return to_cpu(self.predict(xs).argmax(axis=2))

    def target_shape(self, xs: np.ndarray) -> tuple[int | str, ...]:
        return xs.shape[1:]
