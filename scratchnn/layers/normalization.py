"""Layer normalisation."""

from typing import Any, Self

import numpy as np

from scratchnn.backend import Array, fused, to_device, xp
from scratchnn.layers.base import Layer
from scratchnn.layers.mode import keeps_cache
from scratchnn.layers.shapes import expect_shape, rows


def _mean(x: Array) -> Array:
    return x.mean(axis=-1, keepdims=True)


@fused
def layer_norm(x: Array, gamma: Array, beta: Array, eps: float) -> tuple[Array, Array, Array]:
    centred = x - _mean(x)
    std = np.sqrt(_mean(centred * centred) + eps)
    normal = centred / std
    return gamma * normal + beta, normal, std


@fused
def layer_norm_backward(
    normal: Array, std: Array, gamma: Array, dy: Array, grads: list[Array] | None
) -> Array:
    """Return dx, and fill the `grads` of gamma and beta if they are given."""
    if grads is not None:
        grads[0][...] = (dy * normal).sum(axis=0)
        grads[1][...] = dy.sum(axis=0)
    dnormal = dy * gamma
    # Shifting or scaling x does not change y, so we remove those two directions from dx.
    return (dnormal - _mean(dnormal) - normal * _mean(dnormal * normal)) / std


class LayerNorm(Layer):
    """y = gamma * (x - mean) / sqrt(variance + eps) + beta, over the last axis."""

    compiled = pointwise = True

    def __init__(self, gamma: Array, beta: Array, *, eps: float = 1e-5) -> None:
        super().__init__(gamma, beta)
        expect_shape("gamma", gamma, "H")
        expect_shape("beta", beta, len(gamma))
        self.eps = eps

    @classmethod
    def from_sizes(cls, H: int, *, eps: float = 1e-5, dtype: Any = "float32") -> Self:
        return cls(xp.ones(H, dtype), xp.zeros(H, dtype), eps=eps)

    def forward(self, x: Array) -> Array:
        gamma, beta = self.params
        x = to_device(x)
        x = self.check_input("x", x, *x.shape[:-1], len(gamma))
        y, normal, std = layer_norm(x, gamma, beta, self.eps)
        if keeps_cache():
            self.cache = normal, std
        return y

    def backward(self, dout: Array) -> Array:
        self.check_cache()
        (gamma, _), (normal, std) = self.params, self.cache
        dout = self.check_input("dout", dout, *normal.shape)
        grads = None if self.frozen else self.grads
        dx = layer_norm_backward(rows(normal), rows(std), gamma, rows(dout), grads)
        return dx.reshape(dout.shape)
