"""Sharing a training step among MPI ranks, so that together they take the step that one would.

The batch's loss is a mean over its tokens. A rank that holds a share s of the tokens computes the
mean over its own, so the batch's gradient is the sum over the ranks of s times theirs.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from scratchnn.backend import Array, to_cpu, to_device
from scratchnn.backend.processes import world
from scratchnn.layers.freezing import trainable
from scratchnn.models.base import count_targets


def start_alike(params: Sequence[Array]) -> None:
    if world.size > 1:
        for param in params:
            param[...] = to_device(world.broadcast(to_cpu(param)))


class SharedBatch:
    """Stands for the model. `gradients(x, t)` runs this rank's rows forward and backward."""

    def __init__(self, model: Any, gradients: Callable[..., Array]) -> None:
        self.model, self.gradients = model, gradients

    def forward(self, x: np.ndarray, t: np.ndarray) -> Array:
        mine = slice(world.rank, None, world.size)
        share = count_targets(self.model, t[mine]) / max(count_targets(self.model, t), 1)
        if world.rank >= len(x):  # fewer rows than ranks: go through the motions, with no weight
            mine = slice(1)
        loss = self.gradients(x[mine], t[mine])
        self.params, self.grads = trainable(self.model.params, self.model.grads)
        return combine(self.grads, loss, share)

    def backward(self) -> None:
        """The gradients came in the same message as the loss."""


def combine(grads: Sequence[Array], loss: Array, share: float) -> Array:
    """Replace this rank's gradients by the whole batch's, and return the whole batch's loss."""
    parts = [to_cpu(part).ravel() for part in (*grads, loss)]
    message = np.concatenate(parts, dtype=parts[0].dtype)  # one message, through the host
    message *= share
    total, start = to_device(world.sum(message)), 0
    for grad in grads:
        grad[...] = total[start : start + grad.size].reshape(grad.shape)
        start += grad.size
    return total[-1]
