"""Checking a hand-written backward pass against finite differences."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from scratchnn.backend import Array, to_cpu, to_device
from scratchnn.errors import InputError
from scratchnn.layers.base import Layer
from scratchnn.layers.children import children, walk
from scratchnn.layers.dropout import Dropout
from scratchnn.layers.freezing import trainable
from scratchnn.layers.stateful import Stateful
from scratchnn.layers.tied import find_ties

STEP = 1e-5


def gradient_check(layer: Any, *inputs: Any, tolerance: float = 1e-6, **options: Any) -> float:
    """Compare `backward` with (loss(x + STEP) - loss(x - STEP)) / (2 * STEP), for every element of
    every weight and floating-point input. Use float64, and small sizes.

    `inputs` and `options` go to `forward`. An output that is not a loss is made into one by a
    random weighted sum. Returns the largest error, as a share of the largest gradient; above
    `tolerance`, raises an AssertionError that names the array.
    """
    arrays = [to_device(x).copy() for x in inputs]
    real = [k for k, x in enumerate(arrays) if x.dtype.kind == "f"]
    if any(x.dtype != np.float64 for x in [*layer.params, *(arrays[k] for k in real)]):
        raise InputError("gradient_check needs float64 weights and inputs: float32 is too coarse")

    # Every pass has to start from the same state and draw the same dropout masks.
    parts = walk(layer)
    starts = [(part, part.carried_state()) for part in parts if isinstance(part, Stateful)]
    random_state = np.random.get_state()

    def forward() -> tuple[Array, ...]:
        np.random.set_state(random_state)
        for part, start in starts:
            part.reset_state()
            if start:
                part.set_state(*start)
        for part in parts:
            if isinstance(part, Dropout):
                part.generator = None
        return _as_tuple(layer.forward(*arrays, **options))

    rng = np.random.default_rng(0)
    douts = [rng.standard_normal(np.shape(y)) if np.ndim(y) else 1.0 for y in forward()]

    def loss() -> float:
        return sum(float((to_cpu(y) * d).sum()) for y, d in zip(forward(), douts, strict=True))

    def backward() -> tuple[Array, ...]:
        forward()
        given = douts if inspect.signature(layer.backward).parameters else []
        return _as_tuple(layer.backward(*(to_device(d) if np.ndim(d) else d for d in given)))

    grads = list(layer.grads)
    if len(grads) != len(layer.params):
        raise AssertionError(f"there are {len(layer.params)} params, but {len(grads)} grads")
    backward()
    first = [to_cpu(grad).copy() for grad in layer.grads]
    dinputs = backward()
    for k, grad in enumerate(layer.grads):
        if grad is not grads[k]:
            raise AssertionError(
                f"backward replaced grads[{k}], so a model that holds the old array never sees "
                f"the gradient: write grads[{k}][...] = ..."
            )
        if not np.allclose(to_cpu(grad), first[k], rtol=1e-9, atol=1e-12, equal_nan=True):
            raise AssertionError(f"backward adds to grads[{k}], but has to overwrite it")

    is_loss = len(douts) == 1 and np.ndim(douts[0]) == 0
    claims = [
        (f"input {k}", arrays[k], dx)
        for k, dx in _input_gradients(layer, len(arrays), real, dinputs, is_loss)
    ]
    ties = find_ties(layer.params)
    for k, (original, transposed) in ties.items():
        first[original] += first[k].T if transposed else first[k]
    trained = {id(W) for W in trainable(layer.params, layer.grads)[0] if W.size}
    claims += [
        (f"params[{k}]", W, first[k])
        for k, W in enumerate(layer.params)
        if k not in ties and id(W) in trained
    ]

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


def _input_gradients(
    layer: Any, count: int, real: list[int], dinputs: Sequence[Array], is_loss: bool
) -> Iterator[tuple[int, Array]]:
    """Yield each real input's index and gradient. Targets and a model's data need none."""
    is_one_layer = isinstance(layer, Layer) and not children(layer)
    if is_loss and layer.params and not dinputs and not is_one_layer:
        return
    is_by_index = len(dinputs) == count or any(dx is None for dx in dinputs)
    given = dict(zip(range(count) if is_by_index else real, dinputs, strict=False))
    if len(dinputs) > len(given):
        raise AssertionError(f"backward returned {len(dinputs)} gradients for {len(given)} inputs")
    for k in real:
        if given.get(k) is not None:
            yield k, given[k]
        elif not (is_loss and 0 < k == count - 1):
            raise AssertionError(f"backward returned no gradient for input {k}")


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
