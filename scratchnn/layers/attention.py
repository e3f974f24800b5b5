"""Dot-product attention: a mean of the values, weighted by how well each one's key fits a query.

weights  = softmax(queries @ keys.T)      (T, S), for each sequence
contexts = weights @ values               (T, H)
"""

from scratchnn.backend import Array, add, fused, matmul, to_device, xp
from scratchnn.layers.activations import softmax, softmax_backward
from scratchnn.layers.base import Layer
from scratchnn.layers.indices import length_mask
from scratchnn.layers.mode import keeps_cache


def transposed(matrices: Array) -> Array:
    return matrices.swapaxes(-1, -2)


def attention_weights(queries: Array, keys: Array, mask: Array | None = None) -> Array:
    """Where `mask` is False, the weight is exactly zero."""
    scores = matmul(queries, transposed(keys))
    return softmax(scores) if mask is None else _masked_softmax(scores, mask)


@fused
def _masked_softmax(scores: Array, mask: Array) -> Array:
    return softmax(xp.where(mask, scores, scores.dtype.type(-1e30))) * mask


def attention_weights_backward(
    queries: Array, keys: Array, weights: Array, dweights: Array
) -> tuple[Array, Array]:
    """Return dqueries and dkeys."""
    dscores = softmax_backward(weights, dweights)
    return matmul(dscores, keys), matmul(transposed(dscores), queries)


def weighted_sum_backward(weights: Array, values: Array, dcontexts: Array) -> tuple[Array, Array]:
    """Return dweights and dvalues, for contexts = weights @ values."""
    return matmul(dcontexts, transposed(values)), matmul(transposed(weights), dcontexts)


class TimeAttention(Layer):
    """Maps hs_enc, (N, S, H), and hs_dec, (N, T, H), to the contexts, (N, T, H).

    The decoder's states are the queries. The encoder's states are both the keys and the values.
    """

    compiled = pointwise = True  # each decoder step attends by itself

    def forward(self, hs_enc: Array, hs_dec: Array, *, lengths: Array | None = None) -> Array:
        """With the encoder's `lengths`, its padding gets no attention."""
        hs_enc = self.check_input("hs_enc", hs_enc, "N", "S", "H")
        N, S, H = hs_enc.shape
        hs_dec = self.check_input("hs_dec", to_device(hs_dec, hs_enc.dtype), N, "T", H)
        padding_mask = None if lengths is None else length_mask(lengths, N, S)[:, None]  # (N, 1, S)

        weights = attention_weights(hs_dec, hs_enc, padding_mask)
        if keeps_cache():
            self.cache = hs_enc, hs_dec, weights
        return matmul(weights, hs_enc)

    def backward(self, dout: Array) -> tuple[Array, Array]:
        self.check_cache()
        hs_enc, hs_dec, weights = self.cache
        dout = self.check_input("dout", to_device(dout, hs_dec.dtype), *hs_dec.shape)
        dweights, dvalues = weighted_sum_backward(weights, hs_enc, dout)
        dqueries, dkeys = attention_weights_backward(hs_dec, hs_enc, weights, dweights)
        return add(dkeys, dvalues), dqueries

    @property
    def attention_weights(self) -> list[Array]:
        """The weights of the last forward pass, as one (N, S) array for each decoder step."""
        if self.cache is None:
            self.check_cache()
        return list(self.cache[2].swapaxes(0, 1).copy())
