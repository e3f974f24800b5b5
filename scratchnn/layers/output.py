"""The end of every model: from hidden states to scores."""

from scratchnn.layers.affine import TimeAffine
from scratchnn.layers.dropout import TimeDropout
from scratchnn.layers.normalization import LayerNorm
from scratchnn.layers.sequential import Sequential


class Output(Sequential):
    """(N, T, H) -> layer normalisation, if any -> dropout -> affine -> (N, T, V)."""

    def __init__(self, norm: LayerNorm | None, dropout: TimeDropout, affine: TimeAffine) -> None:
        self.norm, self.dropout, self.affine = norm, dropout, affine
        super().__init__(norm, dropout, affine)
