"""The affine map into a cell's gates, a = x @ Wx + b + h @ Wh, at one step and over all steps.

Written as one product it is a = z @ W, where z = [x, 1, h] and W stacks Wx, b and Wh. Only the
gradient of h has to be known step by step. So each step just notes its z and its da, and all the
other gradients come from two large products after the loop.
"""

from typing import NamedTuple

from scratchnn.backend import Array, add_in_place, get_device, matmul, stacked, xp
from scratchnn.layers.affine import affine
from scratchnn.layers.base import as_rows, as_sequence

NARROW = 0.25  # an x up to this share of the width of h is multiplied together with it


class Gates(NamedTuple):
    """What a cell is given: one recurrent product, at one time step."""

    Wh: Array  # (H, gates·H)
    Wh_T: Array  # its transpose
    keep: Array  # (N, H): the mask of recurrent dropout, or None
    h: Array  # (N, H): where forward notes what went into the product; the end of z
    da: Array  # (N, gates·H): where backward notes the gradient, maybe in `ready`'s memory
    ready: Array  # (N, gates·H): the terms of a that were computed before the loop, or None
    joined: tuple[Array, Array] | None  # z and W, if x @ Wx + b is not among those terms

    def forward(self, h: Array) -> Array:
        """h, (N, H) -> a, (N, gates·H)."""
        if self.keep is not None:
            h = h * self.keep
        self.h[...] = h
        z, W = self.joined or (h, self.Wh)  # in the second case, x @ Wx + b is in `ready`
        a = matmul(z, W, order="F")
        if self.ready is not None:
            a += self.ready
        return a

    def backward(self, *dgates: Array) -> Array:
        """The gradient of each gate's part of a, (N, H) -> the gradient of h."""
        H = self.h.shape[1]
        for k, dgate in enumerate(dgates):
            self.da[:, k * H : (k + 1) * H] = dgate
        dh = matmul(self.da, self.Wh_T, order="F")
        return dh if self.keep is None else dh * self.keep


class TimeGates:
    """One recurrent product over a whole sequence. `steps[t]` is its `Gates` at step t.

    `xs` is (N, T, D). `constant`, (N, gates·H) or None, is a further term of a at every step.
    """

    def __init__(
        self, Wx: Array, Wh: Array, b: Array, xs: Array, constant: Array, keep: Array
    ) -> None:
        (N, T, D), (H, width) = xs.shape, Wh.shape
        self.Wx = Wx
        self.zs = zs = xp.empty((N, T, D + 1 + H), Wh.dtype, "F")
        zs[:, :, :D], zs[:, :, D] = xs, 1
        hs, Wh_T = zs[:, :, D + 1 :], Wh.T

        if D <= NARROW * H and T > 1 and get_device() == "cpu":
            # A narrow x adds little to each step's product, and saves a pass through memory.
            W = stacked(Wx, b[None], Wh)
            self.das = das = xp.empty((N, T, width), Wh.dtype, "F")
            self.steps = [
                Gates(Wh, Wh_T, keep, hs[:, t], das[:, t], constant, (zs[:, t], W))
                for t in range(T)
            ]
        else:
            # x @ Wx + b does not wait for h, so one product serves all steps.
            self.das = axs = as_sequence(affine(as_rows(zs)[:, :D], Wx, b, "F"), N)
            if constant is not None:
                add_in_place(axs, constant[:, None])
            self.steps = [
                Gates(Wh, Wh_T, keep, hs[:, t], axs[:, t], axs[:, t], None) for t in range(T)
            ]

    def backward(self, dW: Array) -> Array:
        """Once every step has noted its da: fill dW (dWx, db and dWh, stacked); return dxs."""
        da = as_rows(self.das)
        matmul(as_rows(self.zs).T, da, out=dW)  # W served every step, so this sums over time
        return as_sequence(matmul(da, self.Wx.T, order="F"), len(self.das))
