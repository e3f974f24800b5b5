"""From token ids to vectors."""

from typing import Any

from scratchnn.backend import Array, fused, may_be_true, sum_by_id, xp
from scratchnn.layers.base import Layer, expect_shape, rows
from scratchnn.layers.indices import PADDING, take_indices


class Embedding(Layer):
    """ids of any shape -> their rows of W, (V, D). It is one_hot(ids) @ W, with no product."""

    def __init__(self, W: Array) -> None:
        super().__init__(W)
        expect_shape("W", W, "V", "D")
        self.grads = [xp.zeros(W.shape, W.dtype)]

    def forward(self, ids: Array) -> Array:
        (W,) = self.params
        ids = take_indices("token ids", ids, len(W))
        self.remember(ids)
        return W.take(ids, axis=0)

    def backward(self, dout: Array) -> None:
        (dW,), (ids,) = self.grads, self.recall()
        dout = self._take("dout", dout, *ids.shape, dW.shape[1])
        # A token's row gets the sum of the gradients at all the places where the token occurs.
        sum_by_id(ids.ravel(), rows(dout), out=dW)


class TimeEmbedding(Embedding):
    """(N, T) ids -> (N, T, D). Padding, -1, becomes a vector of zeros."""

    def forward(self, ids: Array) -> Array:
        (W,) = self.params
        ids = take_indices("token ids", ids, len(W), ignore=PADDING)
        expect_shape("TimeEmbedding: ids", ids, "N", "T")
        self.remember(ids)
        return _look_up(W, ids)

    def backward(self, dout: Array) -> None:
        (dW,), (ids,) = self.grads, self.recall()
        dout = _without_padding(self._take("dout", dout, *ids.shape, dW.shape[1]), ids)
        sum_by_id(xp.maximum(ids, 0).ravel(), rows(dout), out=dW)


@fused
def _look_up(W: Array, ids: Array) -> Array:
    return _without_padding(W.take(ids, axis=0), ids)


def _without_padding(xs: Array, ids: Array) -> Array:
    return xs * (ids != PADDING)[:, :, None] if may_be_true(ids == PADDING) else xs


class TimeOneHot(Layer):
    """(N, T) ids -> (N, T, V): an embedding that is fixed at the identity matrix."""

    def __init__(self, vocab_size: int, dtype: Any = "float32") -> None:
        super().__init__()
        self.vocab_size, self.dtype = vocab_size, dtype

    def forward(self, ids: Array) -> Array:
        ids = take_indices("token ids", ids, self.vocab_size, ignore=PADDING)
        expect_shape("TimeOneHot: ids", ids, "N", "T")
        return (ids[:, :, None] == xp.arange(self.vocab_size)).astype(self.dtype)

    def backward(self, dout: Array) -> None:
        """There is nothing to learn."""
