"""RMSNorm is layer normalisation that does not subtract the mean, and has no bias.

rms = sqrt(mean(x²) + eps)        the root mean square, over the last axis
y   = gamma * x / rms
"""

from typing import Any, Self

import numpy as np

from scratchnn.backend import Array, fused, to_device, xp
from scratchnn.layers.base import Layer
from scratchnn.layers.mode import keeps_cache
from scratchnn.layers.shapes import expect_shape, rows


@fused
def rms_norm(x: Array, gamma: Array, eps: float) -> tuple[Array, Array]:
    rms = np.sqrt((x * x).mean(axis=-1, keepdims=True) + eps)
    return gamma * (x / rms), rms


@fused
def rms_norm_backward(x: Array, rms: Array, gamma: Array, dy: Array, dgamma: Array | None) -> Array:
    """Return dx, and fill `dgamma` if it is given."""
    normal, dnormal = x / rms, dy * gamma
    if dgamma is not None:
        dgamma[...] = (dy * normal).sum(axis=0)
    # Scaling x does not change y, so we remove the direction of x from dx.
    return (dnormal - normal * (dnormal * normal).mean(axis=-1, keepdims=True)) / rms


class RMSNorm(Layer):
    """Maps (..., H) to (..., H). gamma is (H,)."""

    compiled = pointwise = True

    def __init__(self, gamma: Array, *, eps: float = 1e-5) -> None:
        super().__init__(gamma)
        expect_shape("gamma", gamma, "H")
        self.eps = eps

    @classmethod
    def from_sizes(cls, H: int, *, eps: float = 1e-5, dtype: Any = "float32") -> Self:
        return cls(xp.ones(H, dtype), eps=eps)

    def forward(self, x: Array) -> Array:
        (gamma,), x = self.params, to_device(x)
        x = self.check_input("x", x, *x.shape[:-1], len(gamma))
        y, rms = rms_norm(x, gamma, self.eps)
        if keeps_cache():
            self.cache = x, rms
        return y

    def backward(self, dout: Array) -> Array:
        self.check_cache()
        (gamma,), (x, rms) = self.params, self.cache
        dout = self.check_input("dout", dout, *x.shape)
        dgamma = None if self.frozen else self.grads[0]
        return rms_norm_backward(rows(x), rows(rms), gamma, rows(dout), dgamma).reshape(x.shape)
