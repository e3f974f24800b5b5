"""One step of the time loop, for any cell: forward, and back. `scan` repeats them through time.

`live`, (N, 1), is 0 for the rows that have reached their padding, or None if there is no padding.
Such a row keeps its state, and outputs zeros.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from scratchnn.backend import Array, concatenate
from scratchnn.layers.cell import Gates, State


class Weights(NamedTuple):
    """What is the same at every step."""

    Whs: Sequence[Array]  # the columns of Wh that each product uses
    keep: Array | None  # the mask of recurrent dropout
    own: Sequence[Array]  # any further weights of the cell's


def step_forward(
    previous: State, inputs: Any, cell_forward: Callable[..., Any], weights: Weights, learns: bool
) -> tuple[State, Any]:
    axs, live = inputs
    products = [Gates(ax, Wh, weights.keep) for ax, Wh in zip(axs, weights.Whs, strict=True)]
    state, cache = cell_forward(products, previous, *weights.own)

    h = state[0]
    if live is not None:
        h = live * h
        state = [live * new + (1 - live) * old for new, old in zip(state, previous, strict=True)]
    return state, (h, [gates.h for gates in products], cache) if learns else (h, None, None)


def step_backward(
    dstate: State, inputs: Any, cell_backward: Callable[..., Any], weights: Weights
) -> tuple[State, Any]:
    cache, dout, live, _ = inputs  # the last is there to give the number of steps
    dnew = list(dstate)
    if dout is not None:
        dnew[0] = dstate[0] + dout  # h went both to the next step and to the output
    if live is not None:
        dnew = [live * d for d in dnew]

    products = [Gates(None, Wh, weights.keep) for Wh in weights.Whs]
    found = cell_backward(products, cache, dnew, *weights.own)
    dprevious, own_grads = found if weights.own else (found, [])

    if live is not None:  # on padding, the gradient goes round the cell
        dprevious = [d + (1 - live) * past for d, past in zip(dprevious, dstate, strict=True)]
    return dprevious, (concatenate(*(gates.da for gates in products)), own_grads)
