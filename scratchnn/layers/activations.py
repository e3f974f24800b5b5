"""Activation functions, and the layers that go with them."""

import numpy as np

from scratchnn.backend import Array, fused, to_device
from scratchnn.layers.base import Layer
from scratchnn.layers.mode import keeps_cache


def sigmoid(x: Array) -> Array:
    """1 / (1 + exp(-x)). Written with tanh, it cannot overflow."""
    return 0.5 * np.tanh(0.5 * x) + 0.5


@fused
def softmax(x: Array) -> Array:
    """exp(x) / sum(exp(x)) along the last axis. Subtracting the maximum prevents overflow."""
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


@fused
def softmax_backward(y: Array, dy: Array) -> Array:
    return y * (dy - (y * dy).sum(axis=-1, keepdims=True))


@fused
def log_softmax(x: Array) -> Array:
    """log(softmax(x)), computed so that it is finite even where softmax(x) rounds to 0."""
    shifted = x - x.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


class Sigmoid(Layer):
    """y = 1 / (1 + exp(-x))"""

    compiled = pointwise = True

    def forward(self, x: Array) -> Array:
        y = sigmoid(to_device(x))
        if keeps_cache():
            self.cache = y
        return y

    def backward(self, dout: Array) -> Array:
        self.check_cache()
        y = self.cache
        return self.check_input("dout", dout, *y.shape) * y * (1 - y)


class Softmax(Layer):
    """Turns scores into probabilities, along the last axis."""

    compiled = pointwise = True

    def forward(self, x: Array) -> Array:
        y = softmax(to_device(x))
        if keeps_cache():
            self.cache = y
        return y

    def backward(self, dout: Array) -> Array:
        self.check_cache()
        y = self.cache
        return softmax_backward(y, self.check_input("dout", dout, *y.shape))


class ReLU(Layer):
    """y = max(x, 0)"""

    compiled = pointwise = True

    def forward(self, x: Array) -> Array:
        x = to_device(x)
        if keeps_cache():
            self.cache = x
        return _relu(x)

    def backward(self, dout: Array) -> Array:
        self.check_cache()
        x = self.cache
        return _relu_backward(x, self.check_input("dout", dout, *x.shape))


@fused
def _relu(x: Array) -> Array:
    return np.maximum(x, 0)


@fused
def _relu_backward(x: Array, dy: Array) -> Array:
    return dy * (x > 0)


class GELU(Layer):
    """A ReLU with its corner rounded off, in GPT-2's form:

    y = x * (1 + tanh(u)) / 2,   where u = sqrt(2 / π) * (x + 0.044715 x³)
    """

    compiled = pointwise = True

    def forward(self, x: Array) -> Array:
        x = to_device(x)
        if keeps_cache():
            self.cache = x
        return _gelu(x)

    def backward(self, dout: Array) -> Array:
        self.check_cache()
        x = self.cache
        return _gelu_backward(x, self.check_input("dout", dout, *x.shape))


SLOPE, BEND = (2 / np.pi) ** 0.5, 0.044715


@fused
def _gelu(x: Array) -> Array:
    return 0.5 * x * (1 + np.tanh(SLOPE * (x + BEND * x * x * x)))


@fused
def _gelu_backward(x: Array, dy: Array) -> Array:
    tanh_u, du = np.tanh(SLOPE * (x + BEND * x * x * x)), SLOPE * (1 + 3 * BEND * x * x)
    return dy * 0.5 * (1 + tanh_u + x * (1 - tanh_u * tanh_u) * du)
