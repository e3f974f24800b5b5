"""A layer that sums up a sequence in one vector."""

from typing import Any

from scratchnn.backend import Array, concatenate, fused, xp
from scratchnn.layers.base import Layer
from scratchnn.layers.indices import take_indices
from scratchnn.layers.mode import keeps_cache


def _last_positions(N: int, lengths: Array | None) -> tuple[Any, Any]:
    return (slice(None), -1) if lengths is None else (xp.arange(N), lengths - 1)


@fused
def _last(hs: Array, lengths: Array | None) -> Array:
    return hs[_last_positions(len(hs), lengths)]


class LastStep(Layer):
    """Maps (N, T, H) to (N, H) by taking each row's last real step, which has read the whole row.

    The reverse half of a `bidirectional` layer has read the whole row at the first step, so that
    half is taken from there.
    """

    compiled = True

    def __init__(self, *, bidirectional: bool = False) -> None:
        self.bidirectional = bidirectional

    def forward(self, hs: Array, lengths: Array | None = None) -> Array:
        hs = self.check_input("hs", hs, "N", "T", "H")
        N, T, H = hs.shape
        lengths = None if lengths is None else take_indices("lengths", lengths, T + 1)
        half = H // 2 if self.bidirectional else H
        if keeps_cache():
            self.cache = lengths, hs.shape, half
        return concatenate(_last(hs, lengths)[:, :half], hs[:, 0, half:])

    def backward(self, dh: Array) -> Array:
        self.check_cache()
        lengths, (N, T, H), half = self.cache
        dh = self.check_input("dh", dh, N, H)
        dhs = xp.zeros((N, T, H), dh.dtype)
        dhs[_last_positions(N, lengths)] = dh
        dhs[:, :, half:] = 0
        dhs[:, 0, half:] = dh[:, half:]
        return dhs
