"""The training step: forward, backward, clip, update."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from scratchnn.backend import Array, get_device
from scratchnn.backend.processes import world
from scratchnn.backend.replay import can_replay
from scratchnn.errors import DivergedError
from scratchnn.layers.children import walk
from scratchnn.layers.freezing import trainable
from scratchnn.layers.tied import remove_duplicate
from scratchnn.layers.weight_lists import all_lists
from scratchnn.models.base import Model, as_inputs
from scratchnn.runs.parallel import SharedBatch
from scratchnn.runs.replay import ReplayedTraining
from scratchnn.training.clipping import clip_grads


def train_step(model: Any, optimizer: Any, x: Array, t: Array, max_grad: float = math.inf) -> Array:
    loss = model.forward(x, t)
    model.backward()
    params, grads = trainable(*all_lists(model))  # a frozen weight is not updated
    params, grads = remove_duplicate(params, grads)  # a tied weight is updated only once
    loss = finite(loss, clip_grads(grads, max_grad))
    optimizer.update(params, grads)
    return loss


def finite(loss: Any, norm: Array | float = 0.0) -> Any:
    """Stop a run that has diverged.

    Reading a number from a GPU would make us wait for it. So there we only turn the loss into NaN,
    which stops the run when it is next read. Clipping has set the gradients to zero already.
    """
    if not isinstance(norm, float | np.floating):
        return loss + 0 * norm  # 0 × inf is NaN
    if not (math.isfinite(loss) and math.isfinite(norm)):
        raise DivergedError(
            "the loss or its gradient is no longer a finite number: "
            "lower the learning rate (--lr) in a new run, or give fit a max_grad"
        )
    return loss


class TrainingStep:
    """Wraps `train_step`. It shares the batch among MPI's processes, and replays it on a GPU."""

    def __init__(self, model: Any, optimizer: Any, max_grad: float | None = None) -> None:
        self.model, self.optimizer = model, optimizer
        self.max_grad = math.inf if max_grad is None else max_grad
        self.replayed = None
        if isinstance(model, Model) and can_replay([*walk(model), optimizer]):
            self.params = model.params
            self.replayed = ReplayedTraining(
                self._gradients if world.size > 1 else self._on_device, model
            )

    def __call__(self, x: np.ndarray, t: np.ndarray) -> Array:
        try:
            if world.size > 1:
                shared = SharedBatch(self.model, self._share_of_gradients)
                return train_step(shared, self.optimizer, x, t, self.max_grad)
            if self.replayed:
                self.optimizer.advance(self.params)
                return self.replayed(*self.model.check(x, t))
            return train_step(
                self.model, self.optimizer, *as_inputs(self.model, x, t), self.max_grad
            )
        except MemoryError as error:
            raise MemoryError(
                f"the {get_device().upper()} ran out of memory on a batch of shape {x.shape}: "
                "lower the batch size (--batch-size, or batch_size in fit), or its length"
            ) from error

    def _on_device(self, x: Array, t: Array) -> Array:
        """A CUDA graph holds the whole step, except the optimizer's counting on the host."""
        optimizer = SimpleNamespace(update=self.optimizer.apply)
        return train_step(self.model, optimizer, x, t, self.max_grad)

    def _share_of_gradients(self, x: np.ndarray, t: np.ndarray) -> Array:
        """A graph cannot hold MPI, so with several processes it ends at the gradients."""
        if self.replayed:
            return self.replayed(*self.model.check(x, t))
        return self._gradients(*as_inputs(self.model, x, t))

    def _gradients(self, x: Array, t: Array) -> Array:
        loss = self.model.forward(x, t)
        self.model.backward()
        return loss
