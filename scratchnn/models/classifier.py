"""A model that gives one label to a whole sequence, such as the mood of a review."""

from typing import Any

import numpy as np

from scratchnn.backend import Array
from scratchnn.layers.book_style import inference_on_copy, train_flg_mode
from scratchnn.layers.cross_entropy import SoftmaxWithLoss
from scratchnn.layers.indices import lengths_if_padded
from scratchnn.layers.last_step import LastStep
from scratchnn.models.architecture import Architecture
from scratchnn.models.base import Model


class Classifier(Model):
    """`xs` is (N, T) ids, padded at the end with -1, and `ts` is (N,) classes.

    `options` are those of `Architecture`.
    """

    compiled = True

    def __init__(
        self,
        vocab_size: int,
        wordvec_size: int | None,
        hidden_size: int,
        classes: int,
        *,
        bidirectional: bool = False,
        **options: Any,
    ) -> None:
        options = {"embedding_scale": 0.3, **options}
        self.configure(
            {"bidirectional": bidirectional, **options},
            vocab_size=vocab_size,
            wordvec_size=wordvec_size,
            hidden_size=hidden_size,
            classes=classes,
        )
        arch, self.target_vocab_size = Architecture(**options), classes
        self.embed = arch.embedding(vocab_size, wordvec_size)
        self.stack = arch.stack(
            wordvec_size or vocab_size, hidden_size, bidirectional=bidirectional
        )
        self.last_step = LastStep(bidirectional=bidirectional)
        self.output = arch.output(hidden_size, classes)
        self.softmax = SoftmaxWithLoss(label_smoothing=arch.label_smoothing)

    def scores(self, xs: Array) -> Array:
        lengths = lengths_if_padded(xs)
        hs = self.stack.forward(self.embed.forward(xs), lengths=lengths)  # (N, T, H)
        h = self.last_step.forward(hs, lengths)  # (N, H)
        return self.output.forward(h[:, None])[:, 0]

    def forward(self, xs: Array, ts: Array, train_flg: bool = True) -> Array:
        xs, ts = self.check(xs, ts)
        with train_flg_mode(self, train_flg):
            return self.softmax.forward(self.scores(xs), ts)

    def backward(self, dout: float = 1) -> None:
        dh = self.output.backward(self.softmax.backward(dout)[:, None])[:, 0]
        self.embed.backward(self.stack.backward(self.last_step.backward(dh)))

    def predict(self, xs: Array) -> Array:
        """Return the scores, (N, classes)."""
        with inference_on_copy(self) as model:
            return model.scores(xs)

    def target_shape(self, xs: np.ndarray) -> tuple[int | str, ...]:
        return ()
