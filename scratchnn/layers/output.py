"""The end of every model: from hidden states to scores, and to a loss."""

from scratchnn.backend import Array
from scratchnn.layers.base import Composite
from scratchnn.layers.dropout import TimeDropout
from scratchnn.layers.losses import TimeAffineWithLoss
from scratchnn.layers.normalization import LayerNorm


class Output(Composite):
    """(N, T, H) -> layer normalisation, if any -> dropout -> affine -> softmax and loss."""

    def __init__(self, W: Array, b: Array, norm: LayerNorm | None, dropout: TimeDropout) -> None:
        self.norm, self.dropout, self.affine = norm, dropout, TimeAffineWithLoss(W, b)
        super().__init__(norm, dropout, self.affine)

    def _features(self, hs: Array) -> Array:
        return self.dropout.forward(self.norm.forward(hs) if self.norm else hs)

    def predict(self, hs: Array) -> Array:
        return self.affine.predict(self._features(hs))

    def forward(self, hs: Array, ts: Array) -> Array:
        return self.affine.forward(self._features(hs), ts)

    def backward(self, dout: float = 1) -> Array:
        dhs = self.dropout.backward(self.affine.backward(dout))
        return self.norm.backward(dhs) if self.norm else dhs
