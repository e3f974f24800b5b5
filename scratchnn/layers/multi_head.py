"""Multi-head attention: the attention of attention.py, several times side by side.

    queries      = xs @ Wq + bq                   cut into `heads` parts of width d = D / heads
    keys, values = memory @ Wkv + bkv             cut in the same way
    contexts     = softmax(queries @ keys.T / sqrt(d)) @ values           for each head
    ys           = (the heads' contexts, side by side) @ Wo + bo

A dot product of d terms grows as sqrt(d). Without the division it would saturate the softmax.
"""

from typing import Any, Self

from scratchnn.backend import Array, add, concatenate, extended, matmul, xp
from scratchnn.errors import InputError
from scratchnn.layers.affine import TimeAffine
from scratchnn.layers.attention import (
    attention_weights,
    attention_weights_backward,
    weighted_sum_backward,
)
from scratchnn.layers.base import Layer
from scratchnn.layers.indices import length_mask
from scratchnn.layers.mode import keeps_cache
from scratchnn.layers.shapes import expect_shape


def split_heads(xs: Array, heads: int) -> Array:
    """Reshape (N, T, D) to (N, heads, T, d)."""
    return xs.reshape(*xs.shape[:2], heads, -1).swapaxes(1, 2)


def merge_heads(xs: Array) -> Array:
    """Reshape (N, heads, T, d) to (N, T, D)."""
    N, _, T, _ = xs.shape
    return xs.swapaxes(1, 2).reshape(N, T, -1)


class MultiHeadAttention(Layer):
    """Maps (N, T, D) to (N, T, D). Wq and Wo are (D, D), and Wkv is (D, 2D).

    If it is `causal`, a step sees only itself and the steps before it.
    """

    compiled = True

    def __init__(
        self,
        Wq: Array,
        bq: Array,
        Wkv: Array,
        bkv: Array,
        Wo: Array,
        bo: Array,
        heads: int,
        *,
        causal: bool = False,
    ) -> None:
        self.query = TimeAffine(Wq, bq)
        self.key_value = TimeAffine(Wkv, bkv)
        self.out = TimeAffine(Wo, bo)
        expect_shape("Wkv", Wkv, "D", 2 * len(bq))
        if heads < 1 or len(bq) % heads:
            raise InputError(f"{heads} heads cannot share a width of {len(bq)} equally")
        self.heads, self.causal, self.scale = heads, causal, (len(bq) // heads) ** -0.5

    @classmethod
    def from_sizes(
        cls, D: int, heads: int, *, causal: bool = False, dtype: Any = "float32"
    ) -> Self:
        maps = [TimeAffine.from_sizes(D, width, dtype=dtype) for width in (D, 2 * D, D)]
        (Wq, bq), (Wkv, bkv), (Wo, bo) = (layer.params for layer in maps)
        return cls(Wq, bq, Wkv, bkv, Wo, bo, heads, causal=causal)

    def step(
        self,
        xs: Array,
        kv_cache: Array | None,
        memory: Array | None = None,
        *,
        lengths: Array | None = None,
    ) -> tuple[Array, Array]:
        """The state is the KV cache, (N, S, 2D). `forward` runs this with an empty cache.

        With a `memory`, (N, S, D), xs attends to that, and `lengths` are the memory's. Without
        one, xs attends to itself.
        """
        if kv_cache is None:
            kv_cache = self.key_value.forward(xs if memory is None else memory)
        elif memory is None:  # only the new steps' keys and values have to be computed
            kv_cache = extended(kv_cache, self.key_value.forward(xs))
        N, S, D = len(kv_cache), kv_cache.shape[1], kv_cache.shape[2] // 2

        queries = split_heads(self.query.forward(xs) * self.scale, self.heads)  # (N, heads, T, d)
        keys = split_heads(kv_cache[:, :, :D], self.heads)  # (N, heads, S, d)
        values = split_heads(kv_cache[:, :, D:], self.heads)
        weights = attention_weights(queries, keys, self._mask(N, queries.shape[2], S, lengths))
        if keeps_cache():
            self.cache = queries, keys, values, weights, memory is None
        return self.out.forward(merge_heads(matmul(weights, values))), kv_cache

    def backward(self, dout: Array) -> Any:
        """Return dxs. If there was a memory, return dxs and dmemory."""
        self.check_cache()
        queries, keys, values, weights, is_self_attention = self.cache
        dcontexts = split_heads(self.out.backward(dout), self.heads)
        dweights, dvalues = weighted_sum_backward(weights, values, dcontexts)
        dqueries, dkeys = attention_weights_backward(queries, keys, weights, dweights)

        dxs = self.query.backward(merge_heads(dqueries) * self.scale)
        dmemory = self.key_value.backward(concatenate(merge_heads(dkeys), merge_heads(dvalues)))
        return add(dxs, dmemory) if is_self_attention else (dxs, dmemory)

    def _mask(self, N: int, T: int, S: int, lengths: Array | None) -> Array | None:
        """True where one of the last T steps may see one of the S keys. None allows all."""
        padding_mask = None if lengths is None else length_mask(lengths, N, S)[:, None, None]
        if not self.causal or T == 1:
            return padding_mask
        causal_mask = xp.arange(S) <= xp.arange(S - T, S)[:, None]  # (T, S)
        return causal_mask if padding_mask is None else causal_mask & padding_mask

    @property
    def head_weights(self) -> Array:
        """The attention weights of the last forward pass, (N, heads, T, S)."""
        if self.cache is None:
            self.check_cache()
        return self.cache[3]

    @property
    def attention_weights(self) -> list[Array]:
        """Their mean over the heads, as one (N, S) array for each step."""
        return list(self.head_weights.mean(axis=1).swapaxes(0, 1))
