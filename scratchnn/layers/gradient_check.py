"""Checking a hand-written backward pass against finite differences."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np

from scratchnn.backend import Array, to_cpu, to_device
from scratchnn.errors import InputError
from scratchnn.layers.dropout import Dropout
from scratchnn.layers.recurrent import TimeRecurrent
from scratchnn.layers.tied import remove_duplicate
from scratchnn.layers.walk import walk

STEP = 1e-5


def gradient_check(layer: Any, *inputs: Any, tolerance: float = 1e-6, **options: Any) -> float:
    """Compare `backward` with (loss(x + STEP) - loss(x - STEP)) / (2 * STEP), for every element of
    every weight and floating-point input. Use float64, and small sizes.

    `inputs` and `options` go to `forward`. An output that is not a loss is made into one by a
    random weighted sum. Returns the largest error, as a share of the largest gradient; above
    `tolerance`, raises an AssertionError that names the array.
    """
    arrays = [to_device(x).copy() for x in inputs]
    real = {f"input {k}": x for k, x in enumerate(arrays) if x.dtype.kind == "f"}
    if any(x.dtype != np.float64 for x in [*layer.params, *real.values()]):
        raise InputError("gradient_check needs float64 weights and inputs: float32 is too coarse")

    # Every pass has to start from the same state and draw the same dropout masks.
    parts = list(walk(layer))
    starts = [(part, copy.copy(vars(part))) for part in parts if isinstance(part, TimeRecurrent)]
    random_state = np.random.get_state()

    def forward() -> tuple[Array, ...]:
        np.random.set_state(random_state)
        for part, start in starts:
            vars(part).update(start)
        for part in parts:
            if isinstance(part, Dropout):
                part.generator = None
        return _as_tuple(layer.forward(*arrays, **options))

    rng = np.random.default_rng(0)
    douts = [rng.standard_normal(np.shape(y)) if np.ndim(y) else 1.0 for y in forward()]

    def loss() -> float:
        return sum(float((to_cpu(y) * d).sum()) for y, d in zip(forward(), douts, strict=True))

    dinputs = _as_tuple(layer.backward(*(to_device(d) if np.ndim(d) else d for d in douts)))
    if real and not dinputs:
        raise AssertionError("backward returned no gradient for the input")
    claims = [(name, x, dx) for (name, x), dx in zip(real.items(), dinputs, strict=False)]
    for param, grad in zip(*remove_duplicate(layer.params, layer.grads), strict=True):
        index = next(k for k, candidate in enumerate(layer.params) if candidate is param)
        claims.append((f"params[{index}]", param, grad))

    worst = 0.0
    for name, x, claimed in [(name, x, to_cpu(dx).copy()) for name, x, dx in claims]:
        if claimed.shape != x.shape:
            raise AssertionError(f"{name} has shape {x.shape}, but its gradient {claimed.shape}")
        measured = np.reshape(list(_slopes(loss, x)), x.shape)
        error = float(np.abs(claimed - measured).max() / max(np.abs(measured).max(), 1e-3))
        if not error <= tolerance:
            raise AssertionError(f"the gradient of {name} is off by {error:.1e} of its size")
        worst = max(worst, error)
    return worst


def _slopes(loss: Any, x: Array) -> Iterator[float]:
    for index in np.ndindex(x.shape):
        value = float(x[index])
        x[index] = value + STEP
        above = loss()
        x[index] = value - STEP
        below = loss()
        x[index] = value
        yield (above - below) / (2 * STEP)


def _as_tuple(value: Any) -> tuple[Array, ...]:
    if value is None:
        return ()
    return tuple(value) if isinstance(value, tuple | list) else (value,)
