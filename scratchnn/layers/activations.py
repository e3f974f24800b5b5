"""Activation functions, and the layers that go with them."""

import numpy as np

from scratchnn.backend import Array, fused, to_device
from scratchnn.layers.base import Layer


def sigmoid(x: Array) -> Array:
    """1 / (1 + exp(-x)). Written with tanh, it cannot overflow."""
    return 0.5 * np.tanh(0.5 * x) + 0.5


@fused
def softmax(x: Array) -> Array:
    """exp(x) / sum(exp(x)) along the last axis. Taking off the maximum only prevents overflow."""
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


@fused
def softmax_backward(y: Array, dy: Array) -> Array:
    return y * (dy - (y * dy).sum(axis=-1, keepdims=True))


@fused
def log_softmax(x: Array) -> Array:
    """log(softmax(x)), finite even where softmax(x) rounds to 0."""
    shifted = x - x.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


class Sigmoid(Layer):
    def forward(self, x: Array) -> Array:
        y = sigmoid(to_device(x))
        self.remember(y)
        return y

    def backward(self, dout: Array) -> Array:
        (y,) = self.recall()
        return self._take("dout", dout, *y.shape) * y * (1 - y)


class Softmax(Layer):
    def forward(self, x: Array) -> Array:
        y = softmax(to_device(x))
        self.remember(y)
        return y

    def backward(self, dout: Array) -> Array:
        (y,) = self.recall()
        return softmax_backward(y, self._take("dout", dout, *y.shape))
