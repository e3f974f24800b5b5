"""From a sequence to one vector."""

from typing import Any

from scratchnn.backend import Array, concatenate, fused, xp
from scratchnn.layers.base import Layer
from scratchnn.layers.indices import take_indices


def _places(N: int, lengths: Array | None) -> tuple[Any, Any]:
    return (slice(None), -1) if lengths is None else (xp.arange(N), lengths - 1)


@fused
def _last(hs: Array, lengths: Array | None) -> Array:
    return hs[_places(len(hs), lengths)]


class LastStep(Layer):
    """(N, T, H) -> (N, H): each row's last real step, which has read the whole of the row.

    If the sequence is a `bidirectional` layer's, its second half has read it all at the first step.
    """

    def __init__(self, *, bidirectional: bool = False) -> None:
        super().__init__()
        self.bidirectional = bidirectional

    def forward(self, hs: Array, lengths: Array | None = None) -> Array:
        hs = self._take("hs", hs, "N", "T", "H")
        N, T, H = hs.shape
        lengths = None if lengths is None else take_indices("lengths", lengths, T + 1)
        half = H // 2 if self.bidirectional else H
        self.remember(lengths, hs.shape, half)
        return concatenate(_last(hs, lengths)[:, :half], hs[:, 0, half:])

    def backward(self, dh: Array) -> Array:
        lengths, (N, T, H), half = self.recall()
        dh = self._take("dh", dh, N, H)
        dhs = xp.zeros((N, T, H), dh.dtype)
        dhs[_places(N, lengths)] = dh
        dhs[:, :, half:] = 0
        dhs[:, 0, half:] = dh[:, half:]
        return dhs
