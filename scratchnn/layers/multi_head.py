"""Multi-head attention: attention.py's, several times side by side, on learned projections.

    queries      = xs @ Wq + bq                   cut into `heads` parts of width d = D / heads
    keys, values = memory @ Wkv + bkv             likewise
    contexts     = softmax(queries @ keys.T / sqrt(d)) @ values           for each head
    ys           = (the heads' contexts, side by side) @ Wo + bo

A dot product of d terms grows as sqrt(d), and would saturate the softmax if it were not divided.
"""

from typing import Any

from scratchnn.backend import Array, add, concatenate, extended, matmul, xp
from scratchnn.errors import InputError
from scratchnn.layers.affine import TimeAffine
from scratchnn.layers.attention import (
    attention_weights,
    attention_weights_backward,
    weighted_sum_backward,
)
from scratchnn.layers.base import expect_shape
from scratchnn.layers.composite import Composite
from scratchnn.layers.indices import length_mask
from scratchnn.layers.state import Carrier


class MultiHeadAttention(Composite, Carrier):
    """(N, T, D) -> (N, T, D). Wq and Wo are (D, D), and Wkv is (D, 2D).

    If `causal`, a step sees only itself and the steps before it.
    """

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
        self.query, self.key_value, self.out = (
            TimeAffine(Wq, bq),
            TimeAffine(Wkv, bkv),
            TimeAffine(Wo, bo),
        )
        super().__init__(self.query, self.key_value, self.out)
        expect_shape("Wkv", Wkv, "D", 2 * len(bq))
        if heads < 1 or len(bq) % heads:
            raise InputError(f"{heads} heads cannot share a width of {len(bq)} equally")
        self.heads, self.causal, self.scale = heads, causal, (len(bq) // heads) ** -0.5

    def forward(
        self, xs: Array, memory: Array | None = None, *, lengths: Array | None = None
    ) -> Array:
        """With no `memory`, (N, S, D), xs attends to itself, and `lengths` are its own."""
        # In decoding, the keys and values of earlier calls are the state, and are not made again.
        if self.resumed and memory is not None:
            kvs = self.resumed[0]
        else:
            kvs = self.key_value.forward(xs if memory is None else memory)  # (N, S, 2D)
            kvs = extended(self.resumed[0], kvs) if self.resumed else kvs
        self.state, D = [kvs], kvs.shape[2] // 2

        queries = self._apart(self.query.forward(xs) * self.scale)  # (N, heads, T, d)
        keys, values = self._apart(kvs[:, :, :D]), self._apart(kvs[:, :, D:])  # (N, heads, S, d)
        weights = attention_weights(queries, keys, self._visible(queries.shape[2], kvs, lengths))
        self.remember(queries, keys, values, weights, memory is None)
        return self.out.forward(_together(matmul(weights, values)))

    def backward(self, dout: Array) -> Any:
        """dxs; or, if there was a memory, dxs and dmemory."""
        queries, keys, values, weights, is_own_memory = self.recall()
        dcontexts = self._apart(self.out.backward(dout))
        dweights, dvalues = weighted_sum_backward(weights, values, dcontexts)
        dqueries, dkeys = attention_weights_backward(queries, keys, weights, dweights)

        dxs = self.query.backward(_together(dqueries) * self.scale)
        dmemory = self.key_value.backward(concatenate(_together(dkeys), _together(dvalues)))
        return add(dxs, dmemory) if is_own_memory else (dxs, dmemory)

    def _apart(self, xs: Array) -> Array:
        """(N, T, D) -> (N, heads, T, d)"""
        return xs.reshape(*xs.shape[:2], self.heads, -1).swapaxes(1, 2)

    def _visible(self, T: int, kvs: Array, lengths: Array | None) -> Array | None:
        N, S, _ = kvs.shape
        real = None if lengths is None else length_mask(lengths, N, S)[:, None, None]
        if not self.causal or T == 1:
            return real
        earlier = xp.arange(S) <= xp.arange(S - T, S)[:, None]  # (T, S)
        return earlier if real is None else earlier & real

    @property
    def head_weights(self) -> Array:
        """From the last forward pass: (N, heads, T, S)."""
        return (self.cache or self.recall())[3]

    @property
    def attention_weights(self) -> list[Array]:
        """Their mean over the heads: one (N, S) array for each step."""
        return list(self.head_weights.mean(axis=1).swapaxes(0, 1))


def _together(heads: Array) -> Array:
    """(N, heads, T, d) -> (N, T, D)"""
    N, _, T, _ = heads.shape
    return heads.swapaxes(1, 2).reshape(N, T, -1)
