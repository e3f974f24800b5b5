"""Multi-head attention: the attention of attention.py, several times side by side.

    queries      = xs @ Wq + bq                   cut into `heads` parts of width d = D / heads
    keys, values = memory @ Wkv + bkv             cut in the same way
    contexts     = softmax(queries @ keys.T / sqrt(d)) @ values           for each head
    ys           = (the heads' contexts, side by side) @ Wo + bo

A dot product of d terms grows as sqrt(d). Without the division it would saturate the softmax.

In grouped-query attention, there are fewer heads of keys and values than of queries, so the KV
cache is smaller. The query heads that share one head of keys form a group. We put their steps one
below another, as if they were one head with more steps, and the formulas stay as they are.
"""

from typing import Any, Self

from scratchnn.backend import Array, add, concatenate, extended, matmul, xp
from scratchnn.errors import InputError
from scratchnn.layers.affine import TimeAffine, time_linear
from scratchnn.layers.attention import (
    attention_weights,
    attention_weights_backward,
    weighted_sum_backward,
)
from scratchnn.layers.base import Layer
from scratchnn.layers.indices import length_mask
from scratchnn.layers.mode import keeps_cache
from scratchnn.layers.rotary import Rotary
from scratchnn.layers.shapes import expect_shape


def split_heads(xs: Array, heads: int) -> Array:
    """Reshape (N, T, D) to (N, heads, T, d)."""
    return xs.reshape(*xs.shape[:2], heads, -1).swapaxes(1, 2)


def merge_heads(xs: Array) -> Array:
    """Reshape (N, heads, T, d) to (N, T, D)."""
    N, _, T, _ = xs.shape
    return xs.swapaxes(1, 2).reshape(N, T, -1)


def halves(xs: Array) -> tuple[Array, Array]:
    """Cut (N, T, 2D) into two views of shape (N, T, D)."""
    D = xs.shape[2] // 2
    return xs[:, :, :D], xs[:, :, D:]


class MultiHeadAttention(Layer):
    """Maps (N, T, D) to (N, T, D). Wq and Wo are (D, D), and Wkv is (D, 2·kv_heads·d).

    A bias may be None. If the layer is `causal`, a step sees only itself and the steps before it.
    With `rotary`, self-attention turns its queries and keys by their positions.
    """

    compiled = True

    def __init__(
        self,
        Wq: Array,
        bq: Array | None,
        Wkv: Array,
        bkv: Array | None,
        Wo: Array,
        bo: Array | None,
        heads: int,
        *,
        causal: bool = False,
        rotary: Rotary | None = None,
    ) -> None:
        self.query = time_linear(Wq, bq)
        self.key_value = time_linear(Wkv, bkv)
        self.out = time_linear(Wo, bo)
        if heads < 1 or Wq.shape[1] % heads:
            raise InputError(f"{heads} heads cannot share a width of {Wq.shape[1]} equally")
        d = Wq.shape[1] // heads
        self.heads, self.kv_heads = heads, max(Wkv.shape[1] // (2 * d), 1)
        expect_shape("Wkv", Wkv, "D", 2 * self.kv_heads * d)
        if heads % self.kv_heads:
            raise InputError(f"{heads} heads cannot share {self.kv_heads} heads of keys equally")
        self.causal, self.rotary, self.scale = causal, rotary, d**-0.5

    @classmethod
    def from_sizes(
        cls,
        D: int,
        heads: int,
        *,
        kv_heads: int | None = None,
        dtype: Any = "float32",
        **options: Any,
    ) -> Self:
        widths = D, 2 * D * kv_heads // heads if kv_heads else 2 * D, D
        maps = [TimeAffine.from_sizes(D, width, dtype=dtype) for width in widths]
        (Wq, bq), (Wkv, bkv), (Wo, bo) = (layer.params for layer in maps)
        return cls(Wq, bq, Wkv, bkv, Wo, bo, heads, **options)

    def step(
        self,
        xs: Array,
        kv_cache: Array | None,
        memory: Array | None = None,
        *,
        lengths: Array | None = None,
    ) -> tuple[Array, Array]:
        """The state is the KV cache, (N, S, 2·kv_heads·d). `forward` runs this with an empty one.

        With a `memory`, (N, S, D), xs attends to that, and `lengths` are the memory's. Without
        one, xs attends to itself.
        """
        queries, start = self.query.forward(xs) * self.scale, 0
        if memory is None:  # only the new steps' keys and values have to be computed
            new, start = self.key_value.forward(xs), 0 if kv_cache is None else kv_cache.shape[1]
            if self.rotary:
                keys, values = halves(new)
                queries = self.rotary.forward(queries, start)
                new = concatenate(self.rotary.forward(keys, start), values)
            kv_cache = new if kv_cache is None else extended(kv_cache, new)
        elif kv_cache is None:
            kv_cache = self.key_value.forward(memory)
        (N, T, _), S = queries.shape, kv_cache.shape[1]

        queries = self._grouped(queries)  # (N, kv_heads, group·T, d)
        keys, values = (split_heads(x, self.kv_heads) for x in halves(kv_cache))
        weights = attention_weights(queries, keys, self._mask(N, T, S, lengths))
        if keeps_cache():
            self.cache = queries, keys, values, weights, start, memory is None
        return self.out.forward(self._merged(matmul(weights, values))), kv_cache

    def backward(self, dout: Array) -> Any:
        """Return dxs. If there was a memory, return dxs and dmemory."""
        self.check_cache()
        queries, keys, values, weights, start, is_self_attention = self.cache
        dcontexts = self._grouped(self.out.backward(dout))
        dweights, dvalues = weighted_sum_backward(weights, values, dcontexts)
        dqueries, dkeys = attention_weights_backward(queries, keys, weights, dweights)

        dqueries, dkeys, dvalues = self._merged(dqueries), merge_heads(dkeys), merge_heads(dvalues)
        if self.rotary and is_self_attention:
            dqueries, dkeys = self.rotary.backward(dqueries, start), self.rotary.backward(dkeys)
        dxs = self.query.backward(dqueries * self.scale)
        dmemory = self.key_value.backward(concatenate(dkeys, dvalues))
        return add(dxs, dmemory) if is_self_attention else (dxs, dmemory)

    def _grouped(self, xs: Array) -> Array:
        """Reshape (N, T, D) to (N, kv_heads, group·T, d)."""
        heads = split_heads(xs, self.heads)
        return heads.reshape(len(xs), self.kv_heads, -1, heads.shape[3])

    def _merged(self, groups: Array) -> Array:
        """The inverse of `_grouped`."""
        return merge_heads(groups.reshape(len(groups), self.heads, -1, groups.shape[3]))

    def _mask(self, N: int, T: int, S: int, lengths: Array | None) -> Array | None:
        """True where one of the last T steps may see one of the S keys. None allows all."""
        padding_mask = None if lengths is None else length_mask(lengths, N, S)[:, None, None]
        if not self.causal or T == 1:
            return padding_mask
        positions = S - T + xp.arange(self.heads // self.kv_heads * T) % T  # of a group's queries
        causal_mask = xp.arange(S) <= positions[:, None]  # (group·T, S)
        return causal_mask if padding_mask is None else causal_mask & padding_mask

    @property
    def head_weights(self) -> Array:
        """The attention weights of the last forward pass, (N, heads, T, S)."""
        if self.cache is None:
            self.check_cache()
        weights = self.cache[3]
        return weights.reshape(len(weights), self.heads, -1, weights.shape[3])

    @property
    def attention_weights(self) -> list[Array]:
        """Their mean over the heads, as one (N, S) array for each step."""
        return list(self.head_weights.mean(axis=1).swapaxes(0, 1))
