"""From token ids to vectors."""

from typing import Any

from scratchnn.backend import Array, in_order, matmul, xp
from scratchnn.layers.base import Layer, expect_shape
from scratchnn.layers.indices import take_indices

SMALL_VOCABULARY = 256  # up to here, a product with one-hot rows is the faster way to add them up


def one_hot(ids: Array, V: int, dtype: Any) -> Array:
    return (ids[..., None] == xp.arange(V)).astype(dtype)


class Embedding(Layer):
    """ids of any shape -> their rows of W, (V, D). It is one_hot(ids) @ W, with no product."""

    def __init__(self, W: Array) -> None:
        super().__init__(W)
        expect_shape("W", W, "V", "D")
        self.grads = [xp.zeros(W.shape, W.dtype)]  # row by row in memory, even if W is a transpose

    def forward(self, ids: Array) -> Array:
        self.cache = ids = take_indices("token ids", ids, len(self.params[0]))
        return self.look_up(ids)

    def look_up(self, ids: Array) -> Array:
        return self.params[0].take(ids, axis=0)

    def backward(self, dout: Array) -> None:
        (dW,), ids = self.grads, self._cached()
        V, D = dW.shape
        dout = self._take("dout", dout, *ids.shape, D).reshape(-1, D)
        # A token's row gets the sum of the gradients at all the places where the token occurs.
        if V <= SMALL_VOCABULARY:
            matmul(one_hot(ids.ravel(), V, dW.dtype).T, dout, out=dW)
        else:
            dW.fill(0)
            places = ids.reshape(-1, 1) * D + xp.arange(D)  # add.at is only fast in one dimension
            xp.add.at(dW.reshape(-1), places.ravel(), dout.ravel())


class TimeEmbedding(Embedding):
    """(N, T) ids -> (N, T, D)."""

    def forward(self, ids: Array) -> Array:
        ids = ids if hasattr(ids, "shape") else xp.asarray(ids)
        expect_shape("TimeEmbedding: ids", ids, "N", "T")
        return in_order(super().forward(ids), "F")  # as the time loop wants it

    def backward(self, dout: Array) -> None:
        super().backward(in_order(self._take("dout", dout, *self._cached().shape, "D"), "C"))


class TimeOneHot(Layer):
    """(N, T) ids -> (N, T, V): an embedding that is fixed at the identity matrix."""

    def __init__(self, vocab_size: int, dtype: Any = "float32") -> None:
        super().__init__()
        self.vocab_size, self.dtype = vocab_size, dtype

    def forward(self, ids: Array) -> Array:
        ids = take_indices("token ids", ids, self.vocab_size)
        expect_shape("TimeOneHot: ids", ids, "N", "T")
        return self.look_up(ids.T).swapaxes(0, 1)

    def look_up(self, ids: Array) -> Array:
        return one_hot(ids, self.vocab_size, self.dtype)

    def backward(self, dout: Array) -> None:
        """There is nothing to learn."""
