"""The end of every model: from hidden states to scores."""

from scratchnn.backend import Array
from scratchnn.layers.affine import TimeAffine
from scratchnn.layers.base import Composite
from scratchnn.layers.dropout import TimeDropout
from scratchnn.layers.normalization import LayerNorm


class Output(Composite):
    """(N, T, H) -> layer normalisation, if any -> dropout -> affine -> (N, T, V)."""

    def __init__(self, norm: LayerNorm | None, dropout: TimeDropout, affine: TimeAffine) -> None:
        self.norm, self.dropout, self.affine = norm, dropout, affine
        super().__init__(norm, dropout, affine)

    def forward(self, hs: Array) -> Array:
        for layer in self.layers:
            hs = layer.forward(hs)
        return hs

    def backward(self, dout: Array) -> Array:
        for layer in reversed(self.layers):
            dout = layer.backward(dout)
        return dout
