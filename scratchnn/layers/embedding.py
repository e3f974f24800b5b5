"""Layers that turn token ids into vectors."""

from typing import Any, Self

from scratchnn.backend import Array, fused, may_be_true, sum_by_id, xp
from scratchnn.layers.base import Layer
from scratchnn.layers.half_precision import working_type
from scratchnn.layers.indices import PADDING, take_indices
from scratchnn.layers.initial_weights import normal
from scratchnn.layers.mode import keeps_cache
from scratchnn.layers.shapes import expect_shape, rows


class Embedding(Layer):
    """Maps each id to its row of W, (V, D). This equals one_hot(ids) @ W, but needs no product."""

    compiled = pointwise = True

    def __init__(self, W: Array) -> None:
        super().__init__(W)
        expect_shape("W", W, "V", "D")
        self.grads[0] = xp.zeros(W.shape, W.dtype)  # in C order even if W is a transpose

    @classmethod
    def from_sizes(cls, V: int, D: int, *, std: float = 1.0, dtype: Any = "float32") -> Self:
        return cls(normal(V, D, dtype, std))

    def forward(self, ids: Array) -> Array:
        (W,) = self.params
        ids = take_indices("token ids", ids, len(W))
        if keeps_cache():
            self.cache = ids
        return W.take(ids, axis=0).astype(working_type(W), copy=False)

    def backward(self, dout: Array) -> None:
        if self.frozen:
            return
        self.check_cache()
        (dW,), ids = self.grads, self.cache
        dout = self.check_input("dout", dout, *ids.shape, dW.shape[1])
        # A token's row gets the sum of the gradients at all the places where the token occurs.
        sum_by_id(ids.ravel(), rows(dout), out=dW)


class TimeEmbedding(Embedding):
    """Maps ids, (N, T), to vectors, (N, T, D). Padding, which is -1, becomes a vector of zeros."""

    compiled = pointwise = True

    def forward(self, ids: Array) -> Array:
        (W,) = self.params
        ids = take_indices("token ids", ids, len(W), ignore=PADDING)
        expect_shape("TimeEmbedding: ids", ids, "N", "T")
        if keeps_cache():
            self.cache = ids
        return _look_up(W, ids)

    def backward(self, dout: Array) -> None:
        if self.frozen:
            return
        self.check_cache()
        (dW,), ids = self.grads, self.cache
        dout = _without_padding(self.check_input("dout", dout, *ids.shape, dW.shape[1]), ids)
        sum_by_id(xp.maximum(ids, 0).ravel(), rows(dout), out=dW)


@fused
def _look_up(W: Array, ids: Array) -> Array:
    return _without_padding(W.take(ids, axis=0).astype(working_type(W), copy=False), ids)


def _without_padding(xs: Array, ids: Array) -> Array:
    return xs * (ids != PADDING)[:, :, None] if may_be_true(ids == PADDING) else xs


class EmbeddingBag(Embedding):
    """Maps a bag of K ids for each row, (N, K), to the mean of their vectors, (N, D)."""

    def forward(self, ids: Array) -> Array:
        (W,) = self.params
        ids = take_indices("token ids", ids, len(W))
        expect_shape("EmbeddingBag: ids", ids, "N", "K")
        N, K = ids.shape
        bags, total = xp.arange(N).repeat(K), xp.empty((N, W.shape[1]), working_type(W))
        sum_by_id(bags, W, out=total, picked=ids.ravel())  # `bags` is the row that each id is in
        if keeps_cache():
            self.cache = ids, bags
        return total / K

    def backward(self, dout: Array) -> None:
        if self.frozen:
            return
        self.check_cache()
        (dW,), (ids, bags) = self.grads, self.cache
        dout = self.check_input("dout", dout, len(ids), dW.shape[1])
        sum_by_id(ids.ravel(), dout / ids.shape[1], out=dW, picked=bags)


class TimeOneHot(Layer):
    """Maps ids, (N, T), to one-hot vectors, (N, T, V). It is an embedding with no weights."""

    compiled = pointwise = True

    def __init__(self, vocab_size: int, dtype: Any = "float32") -> None:
        self.vocab_size, self.dtype = vocab_size, dtype

    def forward(self, ids: Array) -> Array:
        ids = take_indices("token ids", ids, self.vocab_size, ignore=PADDING)
        expect_shape("TimeOneHot: ids", ids, "N", "T")
        return (ids[:, :, None] == xp.arange(self.vocab_size)).astype(self.dtype)

    def backward(self, dout: Array) -> None:
        """There is nothing to learn."""
