"""The one training step: forward, backward, clip, update. Graph replay and MPI attach here."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from scratchnn.backend import Array, get_device
from scratchnn.backend.processes import world
from scratchnn.errors import DivergedError
from scratchnn.layers.tied import remove_duplicate
from scratchnn.training import parallel
from scratchnn.training.clipping import clip_grads
from scratchnn.training.evaluation import as_inputs
from scratchnn.training.replay import ReplayedModel


class TrainingStep:
    """Call it with a batch on the host. It returns the loss, and leaves it on the device."""

    def __init__(self, model: Any, optimizer: Any, max_grad: float | None = None) -> None:
        self.model, self.optimizer, self.max_grad = model, optimizer, max_grad
        self.replayed = ReplayedModel(self._on_device, model, optimizer)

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
        if self.replayed.enabled:
            if world.size == 1:
                self.optimizer.advance(model.params)
                return self.replayed(*model.prepare(x, t))
            loss = self.replayed(*model.prepare(x, t))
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

    def _on_device(self, *batch: Array) -> Array:
        """What a GPU replays. A graph cannot hold MPI, so with several ranks it ends sooner."""
        loss = self.model.loss(*batch)
        self.model.backward()
        return self._update(self.optimizer.apply, loss) if world.size == 1 else loss


def check_finite(loss: float) -> float:
    if not math.isfinite(loss):
        raise DivergedError(
            "the loss or its gradient is no longer a finite number: "
            "lower the learning rate (--lr) in a new run, or give fit a max_grad"
        )
    return loss
