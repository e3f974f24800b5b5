"""SwiGLU, a feed-forward layer with a gate, like an LSTM's gates.

g, u = x @ W_gate, x @ W_up
h    = silu(g) * u                    where silu(g) = g * sigmoid(g)
y    = h @ W_down
"""

from typing import Any, Self

from scratchnn.backend import Array, add, fused
from scratchnn.layers.activations import sigmoid
from scratchnn.layers.affine import TimeMatMul
from scratchnn.layers.base import Layer
from scratchnn.layers.mode import keeps_cache


@fused
def gated(g: Array, u: Array) -> Array:
    return g * sigmoid(g) * u


@fused
def gated_backward(g: Array, u: Array, dh: Array) -> tuple[Array, Array]:
    """Return dg and du."""
    s = sigmoid(g)
    return dh * u * (s + g * s * (1 - s)), dh * g * s  # silu' = s + g * s * (1 - s)


class SwiGLU(Layer):
    """Maps (N, T, D) to (N, T, D). The layers `gate` and `up` widen, and `down` narrows again."""

    compiled = pointwise = True

    def __init__(self, gate: Any, up: Any, down: Any) -> None:
        self.gate, self.up, self.down = gate, up, down

    @classmethod
    def from_sizes(cls, D: int, inner: int, *, dtype: Any = "float32") -> Self:
        shapes = (D, inner), (D, inner), (inner, D)
        return cls(*(TimeMatMul.from_sizes(*shape, dtype=dtype) for shape in shapes))

    def forward(self, xs: Array) -> Array:
        g, u = self.gate.forward(xs), self.up.forward(xs)
        if keeps_cache():
            self.cache = g, u
        return self.down.forward(gated(g, u))

    def backward(self, dout: Array) -> Array:
        self.check_cache()
        g, u = self.cache
        dg, du = gated_backward(g, u, self.down.backward(dout))
        return add(self.gate.backward(dg), self.up.backward(du))  # both of them read xs
