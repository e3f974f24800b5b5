"""The end of every model, which turns hidden states into scores."""

from typing import Any

from scratchnn.backend import Array
from scratchnn.layers.affine import TimeAffine
from scratchnn.layers.base import Layer
from scratchnn.layers.dropout import TimeDropout
from scratchnn.layers.sequential import backward_through, forward_through, step_through


class Output(Layer):
    """Maps (N, T, H) to (N, T, V): normalisation if there is any, dropout, then affine."""

    compiled = True

    def __init__(self, norm: Layer | None, dropout: TimeDropout, affine: TimeAffine) -> None:
        self.norm, self.dropout, self.affine = norm, dropout, affine

    @property
    def layers(self) -> tuple[Any, ...]:
        return (
            (self.dropout, self.affine)
            if self.norm is None
            else (self.norm, self.dropout, self.affine)
        )

    def forward(self, hs: Array) -> Array:
        return forward_through(self.layers, hs, None)

    def backward(self, dscores: Array) -> Array:
        return backward_through(self.layers, dscores)

    def step(self, hs: Array, states: Any) -> tuple[Array, Any]:
        return step_through(self.layers, hs, states)
