"""The Transformer's block. Each part reads a normalised copy of x, and adds its result to x:

    x = x + self_attention(norm(x))             gather from other steps
    x = x + cross_attention(norm(x), memory)    in a decoder: gather from the encoder
    x = x + feed_forward(norm(x))               work on each step by itself

As along an LSTM's c, the gradient goes back along x through nothing but additions.
"""

from typing import Any

from scratchnn.backend import Array, add, to_device
from scratchnn.layers.composite import Composite
from scratchnn.layers.dropout import TimeDropout
from scratchnn.layers.normalization import LayerNorm


class Residual(Composite):
    """x + dropout(layer(norm(x))). Any further arguments go to the layer."""

    def __init__(self, norm: LayerNorm, layer: Any, dropout_ratio: float = 0.0) -> None:
        self.norm, self.layer, self.dropout = norm, layer, TimeDropout(dropout_ratio)
        super().__init__(norm, layer)

    def forward(self, xs: Array, *more: Any, **options: Any) -> Array:
        ys = self.layer.forward(self.norm.forward(xs), *more, **options)
        return add(to_device(xs), self.dropout.forward(ys))

    def backward(self, dout: Array) -> Any:
        found = self.layer.backward(self.dropout.backward(dout))
        dnormal, *dmore = found if isinstance(found, tuple) else [found]
        dxs = add(to_device(dout), self.norm.backward(dnormal))
        return (dxs, *dmore) if dmore else dxs


class TransformerBlock(Composite):
    """(N, T, D) -> (N, T, D). Each part is a `Residual`."""

    def __init__(
        self, attention: Residual, feed_forward: Residual, cross: Residual | None = None
    ) -> None:
        self.attention, self.cross, self.feed_forward = attention, cross, feed_forward
        super().__init__(attention, cross, feed_forward)

    def forward(
        self, xs: Array, memory: Array | None = None, *, lengths: Array | None = None
    ) -> Array:
        """`lengths` are the memory's if there is one, and otherwise those of `xs`."""
        xs = self.attention.forward(xs, lengths=None if self.cross else lengths)
        if self.cross:
            xs = self.cross.forward(xs, memory, lengths=lengths)
        return self.feed_forward.forward(xs)

    def backward(self, dout: Array) -> Any:
        """dxs; or, with cross-attention, dxs and dmemory."""
        dxs = self.feed_forward.backward(dout)
        if not self.cross:
            return self.attention.backward(dxs)
        dxs, dmemory = self.cross.backward(dxs)
        return self.attention.backward(dxs), dmemory
