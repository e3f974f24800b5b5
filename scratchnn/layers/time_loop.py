"""The one time loop: any cell, forward through a sequence and back again.

Sequences are (N, T, ·) arrays in Fortran order, so the batch runs fastest in memory. Each gate of
a step is then one contiguous block, and BLAS is at its quickest on the recurrent product.
"""

from collections.abc import Sequence
from typing import Any

from scratchnn.backend import Array, fused, get_device, xp
from scratchnn.layers.cell import Cell, State
from scratchnn.layers.gates import Gates, TimeGates


@fused  # for a GPU; on the CPU this does nothing
def forward_step(
    cell: type[Cell], products: Sequence[Gates], previous: State, live: Array, output: Array
) -> tuple[State, Any]:
    """`live`, (N, 1), is 0 for the sequences that are on padding: their state passes unchanged."""
    state, cache = cell.forward(products, previous)
    if live is None:
        output[...] = state[0]
        return state, cache
    output[...] = live * state[0]
    return [live * new + (1 - live) * old for new, old in zip(state, previous, strict=True)], cache


@fused
def backward_step(
    cell: type[Cell], products: Sequence[Gates], dstate: State, cache: Any, live: Array, dout: Array
) -> State:
    into_cell = list(dstate)
    if dout is not None:
        into_cell[0] = dstate[0] + dout  # h went both to the next step and to the output
    if live is None:
        return cell.backward(products, cache, into_cell)
    through = cell.backward(products, cache, [live * d for d in into_cell])
    return [d + (1 - live) * around for d, around in zip(through, dstate, strict=True)]


class TimeLoop:
    """One pass over one batch. `live`, (N, T, 1), masks the padding, or is None."""

    def __init__(
        self, cell: type[Cell], products: Sequence[TimeGates], live: Array, reverse: bool
    ) -> None:
        self.cell = cell
        self.gates = list(zip(*(product.steps for product in products), strict=True))  # by step
        T = len(self.gates)
        self.times = range(T)[::-1] if reverse else range(T)
        self.live = _by_step(live, T)
        self.caches: list[Any] = [None] * T

    def forward(self, state: State, keep_caches: bool) -> tuple[Array, State]:
        """The first state -> every step's h, (N, T, H), and the last state."""
        N, H = state[0].shape
        hs = xp.empty((N, len(self.times), H), state[0].dtype, "F")
        for t in self.times:
            state, cache = forward_step(self.cell, self.gates[t], state, self.live[t], hs[:, t])
            if keep_caches:
                self.caches[t] = cache
        return hs, state

    def backward(self, dhs: Array, dstate: State) -> State:
        """The gradients of those two results -> the gradient of the first state."""
        for t in reversed(self.times):
            dout = None if dhs is None else dhs[:, t]
            dstate = backward_step(
                self.cell, self.gates[t], dstate, self.caches[t], self.live[t], dout
            )
        return dstate


def _by_step(live: Array, T: int) -> list[Array]:
    """Each step's mask: None before the shortest row ends, which a GPU would wait to find out."""
    if live is None:
        return [None] * T
    shortest = live.sum(axis=1).min() if get_device() == "cpu" else 0
    return [None if t < shortest else live[:, t] for t in range(T)]
