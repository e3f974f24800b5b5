"""The end of every model: from hidden states to scores, and to a loss."""

from scratchnn.backend import Array
from scratchnn.layers.affine import affine
from scratchnn.layers.base import Composite
from scratchnn.layers.dropout import TimeDropout
from scratchnn.layers.losses import TimeAffineWithLoss
from scratchnn.layers.normalization import LayerNorm


class Output(Composite):
    """(N, T, H) -> layer normalisation, if any -> dropout -> affine -> softmax and loss."""

    def __init__(
        self, norm: LayerNorm | None, dropout: TimeDropout, affine: TimeAffineWithLoss
    ) -> None:
        self.norm, self.dropout, self.affine = norm, dropout, affine
        super().__init__(norm, dropout, affine)

    def _features(self, hs: Array) -> Array:
        return self.dropout.forward(self.norm.forward(hs) if self.norm else hs)

    def predict(self, hs: Array) -> Array:
        return self.affine.predict(self._features(hs))

    def step(self, h: Array) -> Array:
        """For decoding: (N, H) -> the scores, (N, V)."""
        W, b = self.affine.params
        return affine(self.norm.forward(h) if self.norm else h, W, b)

    def forward(self, hs: Array, ts: Array) -> Array:
        return self.affine.forward(self._features(hs), ts)

    def backward(self, dout: float = 1) -> Array:
        dhs = self.dropout.backward(self.affine.backward(dout))
        return self.norm.backward(dhs) if self.norm else dhs
