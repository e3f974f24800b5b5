"""Sigmoid and softmax, as functions and as layers."""

import numpy as np

from scratchnn.backend import Array, to_device
from scratchnn.layers.base import Layer

_HALF = np.array(0.5, np.float32)  # on a short row, converting 0.5 takes NumPy longer than using it


def sigmoid(x: Array) -> Array:
    """1 / (1 + exp(-x)), computed as tanh(x / 2) / 2 + 1 / 2: faster, and it cannot overflow."""
    half = _HALF if type(x) is np.ndarray else 0.5
    y = np.tanh(x * half)
    y *= half
    y += half
    return y


def softmax(x: Array) -> Array:
    """exp(x) / sum(exp(x)) along the last axis. Taking off the maximum changes only overflow."""
    y = np.exp(x - x.max(axis=-1, keepdims=True))
    y /= y.sum(axis=-1, keepdims=True)
    return y


def log_softmax(x: Array) -> Array:
    """log(softmax(x)), finite even where softmax(x) rounds to 0."""
    y = x - x.max(axis=-1, keepdims=True)
    y -= np.log(np.exp(y).sum(axis=-1, keepdims=True))
    return y


def softmax_backward(y: Array, dy: Array) -> Array:
    return y * (dy - (y * dy).sum(axis=-1, keepdims=True))


class Sigmoid(Layer):
    def forward(self, x: Array) -> Array:
        self.cache = y = sigmoid(to_device(x))
        return y

    def backward(self, dout: Array) -> Array:
        y = self._cached()
        return self._take("dout", dout, *y.shape) * y * (1 - y)


class Softmax(Layer):
    def forward(self, x: Array) -> Array:
        self.cache = y = softmax(to_device(x))
        return y

    def backward(self, dout: Array) -> Array:
        y = self._cached()
        return softmax_backward(y, self._take("dout", dout, *y.shape))
