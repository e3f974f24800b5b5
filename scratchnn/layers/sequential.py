"""Layers in a row."""

from typing import Any

from scratchnn.backend import Array
from scratchnn.layers.composite import Composite


class Sequential(Composite):
    """Each layer reads the output of the one before."""

    def forward(self, x: Array) -> Array:
        for layer in self.layers:
            x = layer.forward(x)
        return x

    def backward(self, dout: Any) -> Any:
        for layer in reversed(self.layers):
            dout = layer.backward(dout)
        return dout
