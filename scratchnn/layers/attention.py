"""Dot-product attention: a weighted mean of the values, by how well each one's key fits a query.

weights  = softmax(queries @ keys.T)      (T, S), for each sequence
contexts = weights @ values               (T, H)
"""

from scratchnn.backend import Array, add, fused, matmul, to_device, xp
from scratchnn.layers.activations import softmax, softmax_backward
from scratchnn.layers.base import Layer
from scratchnn.layers.composite import Composite
from scratchnn.layers.indices import length_mask


def transposed(matrices: Array) -> Array:
    return matrices.swapaxes(-1, -2)


def attention_weights(queries: Array, keys: Array, visible: Array | None = None) -> Array:
    """Where `visible` is False, the weight is exactly zero."""
    scores = matmul(queries, transposed(keys))
    return softmax(scores) if visible is None else _masked_softmax(scores, visible)


@fused
def _masked_softmax(scores: Array, visible: Array) -> Array:
    return softmax(xp.where(visible, scores, scores.dtype.type(-1e30))) * visible


def attention_weights_backward(
    queries: Array, keys: Array, weights: Array, dweights: Array
) -> tuple[Array, Array]:
    """dqueries and dkeys."""
    dscores = softmax_backward(weights, dweights)
    return matmul(dscores, keys), matmul(transposed(dscores), queries)


def weighted_sum_backward(weights: Array, values: Array, dcontexts: Array) -> tuple[Array, Array]:
    """dweights and dvalues, of contexts = weights @ values."""
    return matmul(dcontexts, transposed(values)), matmul(transposed(weights), dcontexts)


class TimeAttention(Layer):
    """hs_enc (N, S, H) and hs_dec (N, T, H) -> contexts (N, T, H).

    The decoder's states are the queries. The encoder's are both the keys and the values.
    """

    def forward(self, hs_enc: Array, hs_dec: Array, *, lengths: Array | None = None) -> Array:
        """With `lengths`, the encoder's padding is not looked at."""
        hs_enc = self._take("hs_enc", hs_enc, "N", "S", "H")
        N, S, H = hs_enc.shape
        hs_dec = self._take("hs_dec", to_device(hs_dec, hs_enc.dtype), N, "T", H)
        visible = None if lengths is None else length_mask(lengths, N, S)[:, None]  # (N, 1, S)

        weights = attention_weights(hs_dec, hs_enc, visible)
        self.remember(hs_enc, hs_dec, weights)
        self.weights = weights
        return matmul(weights, hs_enc)

    def backward(self, dout: Array) -> tuple[Array, Array]:
        hs_enc, hs_dec, weights = self.recall()
        dout = self._take("dout", to_device(dout, hs_dec.dtype), *hs_dec.shape)
        dweights, dvalues = weighted_sum_backward(weights, hs_enc, dout)
        dqueries, dkeys = attention_weights_backward(hs_dec, hs_enc, weights, dweights)
        return add(dkeys, dvalues), dqueries

    @property
    def attention_weights(self) -> list[Array]:
        """From the last forward pass: one (N, S) array for each decoder step."""
        return list(self.weights.swapaxes(0, 1).copy())


class AttentionWeight(Layer):
    """One decoder step: hs (N, S, H) and h (N, H) -> the weights a, (N, S)."""

    def forward(self, hs: Array, h: Array) -> Array:
        hs = self._take("hs", hs, "N", "S", "H")
        queries = self._take("h", to_device(h, hs.dtype), *hs.shape[::2])[:, None]
        weights = attention_weights(queries, hs)
        self.remember(queries, hs, weights)
        return weights[:, 0]

    def backward(self, da: Array) -> tuple[Array, Array]:
        queries, hs, weights = self.recall()
        dh, dhs = attention_weights_backward(queries, hs, weights, to_device(da, hs.dtype)[:, None])
        return dhs, dh[:, 0]


class WeightSum(Layer):
    """One decoder step: hs (N, S, H) and the weights a (N, S) -> the context c, (N, H)."""

    def forward(self, hs: Array, a: Array) -> Array:
        hs = self._take("hs", hs, "N", "S", "H")
        weights = self._take("a", to_device(a, hs.dtype), *hs.shape[:2])[:, None]
        self.remember(weights, hs)
        return matmul(weights, hs)[:, 0]

    def backward(self, dc: Array) -> tuple[Array, Array]:
        weights, hs = self.recall()
        da, dhs = weighted_sum_backward(weights, hs, to_device(dc, hs.dtype)[:, None])
        return dhs, da[:, 0]


class Attention(Composite):
    """One decoder step: hs (N, S, H) and h (N, H) -> the context, (N, H)."""

    def __init__(self) -> None:
        self.weigh, self.add_up = AttentionWeight(), WeightSum()
        super().__init__(self.weigh, self.add_up)

    def forward(self, hs: Array, h: Array) -> Array:
        self.attention_weight = self.weigh.forward(hs, h)
        return self.add_up.forward(hs, self.attention_weight)

    def backward(self, dout: Array) -> tuple[Array, Array]:
        dvalues, da = self.add_up.backward(dout)
        dkeys, dh = self.weigh.backward(da)
        return dkeys + dvalues, dh
