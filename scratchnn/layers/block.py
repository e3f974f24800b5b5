"""The Transformer's block. Each part reads a normalised copy of x, and adds its result to x:

    x = x + self_attention(norm(x))             gathers from other steps
    x = x + cross_attention(norm(x), memory)    in a decoder, gathers from the encoder
    x = x + feed_forward(norm(x))               works on each step by itself

The gradient goes back along x through nothing but additions, as it does along an LSTM's c.
"""

from typing import Any

from scratchnn.backend import Array, add, to_device
from scratchnn.layers.base import Layer
from scratchnn.layers.book_style import call
from scratchnn.layers.dropout import TimeDropout
from scratchnn.layers.stepping import carried_state, run_step


class Residual(Layer):
    """Computes x + dropout(layer(norm(x))). Any further arguments go to the layer."""

    compiled = True

    def __init__(self, norm: Layer, layer: Any, dropout_ratio: float = 0.0) -> None:
        self.norm, self.layer, self.dropout = norm, layer, TimeDropout(dropout_ratio)

    def forward(self, xs: Array, *more: Any, **options: Any) -> Array:
        ys = call(self.layer.forward, self.norm.forward(xs), *more, **options)
        return add(to_device(xs), self.dropout.forward(ys))

    def backward(self, dout: Array) -> Any:
        """Return dxs, followed by the gradients of any further arguments."""
        gradients = self.layer.backward(self.dropout.backward(dout))
        dnormal, *dmore = gradients if isinstance(gradients, tuple) else [gradients]
        dxs = add(to_device(dout), self.norm.backward(dnormal))
        return (dxs, *dmore) if dmore else dxs

    def step(self, xs: Array, state: Any, *more: Any, **options: Any) -> tuple[Array, Any]:
        norm_state, layer_state = state or (None, None)
        normal, norm_state = run_step(self.norm, xs, norm_state)
        ys, layer_state = run_step(self.layer, normal, layer_state, *more, **options)
        return add(to_device(xs), self.dropout.forward(ys)), (norm_state, layer_state)

    def carried_state(self) -> Any:
        return carried_state(self.norm), carried_state(self.layer)


class TransformerBlock(Layer):
    """Maps (N, T, D) to (N, T, D). Each part is a `Residual`."""

    compiled = True

    def __init__(
        self, attention: Residual, feed_forward: Residual, cross: Residual | None = None
    ) -> None:
        self.attention, self.cross, self.feed_forward = attention, cross, feed_forward

    def forward(
        self, xs: Array, memory: Array | None = None, *, lengths: Array | None = None
    ) -> Array:
        """`lengths` are those of the memory if there is one, and otherwise those of `xs`."""
        xs = call(self.attention.forward, xs, lengths=lengths if self.cross is None else None)
        if self.cross is not None:
            xs = call(self.cross.forward, xs, memory, lengths=lengths)
        return self.feed_forward.forward(xs)

    def backward(self, dout: Array) -> Any:
        """Return dxs. With cross-attention, return dxs and dmemory."""
        dxs = self.feed_forward.backward(dout)
        if self.cross is None:
            return self.attention.backward(dxs)
        dxs, dmemory = self.cross.backward(dxs)
        return self.attention.backward(dxs), dmemory

    def step(
        self, xs: Array, state: Any, memory: Array | None = None, *, lengths: Array | None = None
    ) -> tuple[Array, Any]:
        """The states of the two attention parts hold their KV caches."""
        attention, cross, feed_forward = state or (None, None, None)
        xs, attention = run_step(self.attention, xs, attention)
        if self.cross is not None:
            xs, cross = run_step(self.cross, xs, cross, memory, lengths=lengths)
        xs, feed_forward = run_step(self.feed_forward, xs, feed_forward)
        return xs, (attention, cross, feed_forward)
