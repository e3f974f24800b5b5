"""One step of the time loop, forward and backward, for any cell. `scan` repeats it through time.

`padding_mask`, (N, 1), is 1 for the rows that have a real token at this step and 0 for those that
have reached their padding. It is None if the batch has no padding. A row in its padding keeps its
state and outputs zeros.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from scratchnn.backend import Array, concatenate
from scratchnn.errors import InputError
from scratchnn.layers.cell import Gates, InputGates, State


class Weights(NamedTuple):
    """The arrays that are the same at every step."""

    Whs: Sequence[Array]  # for each recurrent product, the columns of Wh that it uses
    dropout_mask: Array | None
    extra: Sequence[Array]  # the cell's `new_weights`


def step_forward(
    previous: State, inputs: Any, cell_forward: Callable[..., Any], weights: Weights, keep: bool
) -> tuple[State, Any]:
    """Return the next state and this step's outputs: h, and if `keep`, what backward needs."""
    axs, padding_mask = inputs
    products = _products(axs, weights)
    result = cell_forward(products, previous, *weights.extra)
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise InputError("a cell's forward has to return two things: (state, cache)")
    state, cache = result
    _check_shapes("forward", state, previous)

    h = state[0]
    if padding_mask is not None:
        h = _unless_padding(padding_mask, h, 0)
        state = [_unless_padding(padding_mask, *pair) for pair in zip(state, previous, strict=True)]
    h_prevs = [gates.h for gates in products[: len(weights.Whs)]]
    return state, (h, h_prevs, cache) if keep else (h, None, None)


def step_backward(
    dstate: State, inputs: Any, cell_backward: Callable[..., Any], weights: Weights, count: int
) -> tuple[State, Any]:
    """Return the previous state's gradient and this step's `da`. The cell has `count` products."""
    _, cache, dout, padding_mask = inputs
    dnew = list(dstate)
    if dout is not None:
        dnew[0] = dstate[0] + dout  # h went both to the next step and to the output
    if padding_mask is not None:
        dnew = [_unless_padding(padding_mask, d, 0) for d in dnew]

    products = _products([None] * count, weights)
    result = cell_backward(products, cache, dnew, *weights.extra)
    dprevious, extra_grads = result if weights.extra else (result, [])
    _check_shapes("backward", dprevious, dstate)
    if any(gates.da is None for gates in products):
        raise InputError("a cell's backward has to call backward on each of its products")

    das = [gates.da for gates in products]
    if padding_mask is not None:  # the state went round the cell, so its gradient does too
        pairs = zip(dprevious, dstate, strict=True)
        dprevious = [_unless_padding(padding_mask, *pair) for pair in pairs]
        das = [_unless_padding(padding_mask, da, 0) for da in das]
    return dprevious, (concatenate(*das), extra_grads)


def _products(axs: Sequence[Any], weights: Weights) -> list[Any]:
    recurrent = zip(axs, weights.Whs, strict=False)
    gates = [Gates(ax, Wh, weights.dropout_mask) for ax, Wh in recurrent]
    return [*gates, *map(InputGates, axs[len(gates) :])]


def _unless_padding(padding_mask: Array, new: Array, old: Any) -> Array:
    """Take each row from `new`, or from `old` if that row is in its padding."""
    if new.ndim != 2:
        padding_mask = padding_mask.reshape(-1, *[1] * (new.ndim - 1))
    return np.where(padding_mask > 0, new, old)


def _check_shapes(method: str, state: Any, expected: State) -> None:
    shapes = [tuple(part.shape) for part in expected]
    if not isinstance(state, tuple | list):
        raise InputError(f"a cell's {method} has to return its state as a tuple, such as (h,)")
    found = [part if part is None else tuple(part.shape) for part in state]
    if found != shapes:
        raise InputError(
            f"the cell's {method} returned a state with the shapes {found}, but {shapes} are "
            "needed. The cell's `states` and `state_shapes` declare them"
        )
