"""Layer normalisation."""

import numpy as np

from scratchnn.backend import Array, fused, to_device
from scratchnn.layers.base import Layer, expect_shape, rows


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
    normal: Array, std: Array, gamma: Array, dy: Array, dgamma: Array, dbeta: Array
) -> Array:
    dgamma[...] = (dy * normal).sum(axis=0)
    dbeta[...] = dy.sum(axis=0)
    dnormal = dy * gamma
    # Shifting or stretching x changes nothing, so those two directions drop out of dx.
    return (dnormal - _mean(dnormal) - normal * _mean(dnormal * normal)) / std


class LayerNorm(Layer):
    """y = gamma * (x - mean) / sqrt(variance + eps) + beta, over the last axis."""

    def __init__(self, gamma: Array, beta: Array, *, eps: float = 1e-5) -> None:
        super().__init__(gamma, beta)
        expect_shape("gamma", gamma, "H")
        expect_shape("beta", beta, len(gamma))
        self.eps = eps

    def forward(self, x: Array) -> Array:
        gamma, beta = self.params
        x = to_device(x)
        x = self._take("x", x, *x.shape[:-1], len(gamma))
        y, normal, std = layer_norm(x, gamma, beta, self.eps)
        self.remember(normal, std)
        return y

    def backward(self, dout: Array) -> Array:
        (gamma, _), (normal, std) = self.params, self.recall()
        dout = self._take("dout", dout, *normal.shape)
        dx = layer_norm_backward(rows(normal), rows(std), gamma, rows(dout), *self.grads)
        return dx.reshape(dout.shape)
