"""The one training step: forward, backward, clip, update. Graph replay and MPI attach here."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from scratchnn.backend import Array, get_device
from scratchnn.backend.graphs import Replayed
from scratchnn.backend.processes import world
from scratchnn.errors import DivergedError
from scratchnn.layers.base import Layer
from scratchnn.layers.indices import already_checked
from scratchnn.layers.recurrent import TimeRecurrent
from scratchnn.layers.tied import remove_duplicate
from scratchnn.layers.walk import walk
from scratchnn.models.base import Model
from scratchnn.training import parallel
from scratchnn.training.clipping import clip_grads
from scratchnn.training.evaluation import as_inputs


class TrainingStep:
    """Call it with a batch on the host. It returns the loss, and leaves it on the device."""

    def __init__(self, model: Any, optimizer: Any, max_grad: float | None = None) -> None:
        self.model, self.optimizer, self.max_grad = model, optimizer, max_grad
        self.replayed = Replayed(self._on_device) if can_replay(model, optimizer) else None
        self.layers = [layer for layer in walk(model) if isinstance(layer, Layer)]
        self.stateful = [x for x in self.layers if isinstance(x, TimeRecurrent) and x.stateful]

    def __call__(self, x: np.ndarray, t: np.ndarray) -> Array:
        try:
            return self._step(x, t)
        except MemoryError as error:
            raise MemoryError(
                f"the {get_device().upper()} ran out of memory on a batch of shape {x.shape}: "
                "lower the batch size (--batch-size, or batch_size in fit), or its length"
            ) from error

    def _step(self, x: np.ndarray, t: np.ndarray) -> Array:
        model, share = self.model, 1.0
        if world.size > 1:
            x, t, share = parallel.take_share(model, x, t)
        if self.replayed and self.replayed.enabled:
            if world.size == 1:
                self.optimizer.advance(model.params)
                return self._replay(self.replayed, x, t)
            loss = self._replay(self.replayed, x, t)  # a graph cannot hold MPI, so it ends here
        else:
            loss = model.forward(*as_inputs(model, x, t))
            model.backward()
        if world.size > 1:
            loss = parallel.combine(model.grads, loss, share)
        return self._update(self.optimizer.update, loss)

    def _update(self, update: Callable[..., None], loss: Array) -> Array:
        """A gradient that is not finite never reaches the weights. It shows as a loss of NaN."""
        params, grads = remove_duplicate(self.model.params, self.model.grads)
        norm = clip_grads(grads, math.inf if self.max_grad is None else self.max_grad)
        if get_device() == "gpu":  # looking would mean waiting, so the gradients were zeroed
            update(params, grads)
            return loss + 0 * norm  # 0 × inf is NaN
        check_finite(float(loss) + 0 * float(norm))
        update(params, grads)
        return loss

    # A graph sees only its arguments, so the carried state goes in with the batch and comes out
    # with the loss.

    def _replay(self, replayed: Replayed, x: np.ndarray, t: np.ndarray) -> Array:
        loss, *state = replayed(*self._get_state(), *self.model.prepare(x, t))
        self._set_state(state)
        return loss

    def _on_device(self, *arrays: Array) -> Sequence[Array]:
        batch = self._set_state(arrays)
        with already_checked():
            loss = self.model.loss(*batch)
        self.model.backward()
        if world.size == 1:
            loss = self._update(self.optimizer.apply, loss)
        for layer in self.layers:
            layer.cache = None  # replays will reuse this memory
        return [loss, *self._get_state()]

    def _get_state(self) -> list[Array]:
        padded = [([*x.state] + [None] * x.cell.states)[: x.cell.states] for x in self.stateful]
        return [part for state in padded for part in state]

    def _set_state(self, arrays: Sequence[Array]) -> Sequence[Array]:
        """Hands the first arrays to the stateful layers, and returns the rest."""
        for layer in self.stateful:
            layer.state, arrays = arrays[: layer.cell.states], arrays[layer.cell.states :]
        return arrays


def check_finite(loss: float) -> float:
    if not math.isfinite(loss):
        raise DivergedError(
            "the loss or its gradient is no longer a finite number: "
            "lower the learning rate (--lr) in a new run, or give fit a max_grad"
        )
    return loss


def can_replay(model: Any, optimizer: Any) -> bool:
    """A replay runs no Python, and would silently skip whatever else a reader's own layer does.

    So other classes than the library's are replayed only if they say `replayable = True`.
    """
    parts = [optimizer, *walk(model)]
    return isinstance(model, Model) and hasattr(optimizer, "apply") and all(map(_is_known, parts))


def _is_known(part: Any) -> bool:
    replaced_method = any(
        callable(getattr(type(part), name, None)) for name in getattr(part, "__dict__", {})
    )
    is_ours = type(part).__module__.startswith("scratchnn.") and not replaced_method
    return is_ours or getattr(part, "replayable", False)


def frozen_values(model: Any, optimizer: Any, max_grad: float | None) -> list[Any]:
    """What a recorded step takes for granted. If any of it changes, a new step is needed."""
    values: list[Any] = [optimizer, max_grad, world.size, can_replay(model, optimizer)]
    values += map(id, model.params)
    for layer in walk(model):
        attributes = getattr(layer, "__dict__", {}).items()
        values += [layer, *(item for item in attributes if isinstance(item[1], int | float))]
    return values
