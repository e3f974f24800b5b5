"""Attention for a single decoder step, in the three layers that the book builds it from."""

from scratchnn.backend import Array, matmul, to_device
from scratchnn.layers.attention import (
    attention_weights,
    attention_weights_backward,
    weighted_sum_backward,
)
from scratchnn.layers.base import Layer
from scratchnn.layers.mode import keeps_cache


class AttentionWeight(Layer):
    """Maps the encoder's hs, (N, S, H), and the decoder's h, (N, H), to the weights a, (N, S)."""

    compiled = True

    def forward(self, hs: Array, h: Array) -> Array:
        hs = self.check_input("hs", hs, "N", "S", "H")
        queries = self.check_input("h", to_device(h, hs.dtype), *hs.shape[::2])[:, None]
        weights = attention_weights(queries, hs)
        if keeps_cache():
            self.cache = queries, hs, weights
        return weights[:, 0]

    def backward(self, da: Array) -> tuple[Array, Array]:
        self.check_cache()
        queries, hs, weights = self.cache
        dh, dhs = attention_weights_backward(queries, hs, weights, to_device(da, hs.dtype)[:, None])
        return dhs, dh[:, 0]


class WeightSum(Layer):
    """Maps the encoder's hs, (N, S, H), and the weights a, (N, S), to the context c, (N, H)."""

    compiled = True

    def forward(self, hs: Array, a: Array) -> Array:
        hs = self.check_input("hs", hs, "N", "S", "H")
        weights = self.check_input("a", to_device(a, hs.dtype), *hs.shape[:2])[:, None]
        if keeps_cache():
            self.cache = weights, hs
        return matmul(weights, hs)[:, 0]

    def backward(self, dc: Array) -> tuple[Array, Array]:
        self.check_cache()
        weights, hs = self.cache
        da, dhs = weighted_sum_backward(weights, hs, to_device(dc, hs.dtype)[:, None])
        return dhs, da[:, 0]


class Attention(Layer):
    """Maps the encoder's hs, (N, S, H), and the decoder's h, (N, H), to the context, (N, H)."""

    compiled = True

    def __init__(self) -> None:
        self.attention_weight_layer, self.weight_sum_layer = AttentionWeight(), WeightSum()

    def forward(self, hs: Array, h: Array) -> Array:
        self.attention_weight = self.attention_weight_layer.forward(hs, h)
        return self.weight_sum_layer.forward(hs, self.attention_weight)

    def backward(self, dout: Array) -> tuple[Array, Array]:
        dvalues, da = self.weight_sum_layer.backward(dout)
        dkeys, dh = self.attention_weight_layer.backward(da)
        return dkeys + dvalues, dh
