"""Sharing a training step among MPI ranks, so that together they take the step that one would.

The batch's loss is a mean over its tokens. A rank that holds a share s of the tokens computes the
mean over its own, so the batch's gradient is the sum over the ranks of s times theirs.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from scratchnn.backend import Array, to_cpu, to_device
from scratchnn.backend.processes import world
from scratchnn.training.evaluation import count_targets


def start_alike(params: Sequence[Array]) -> None:
    if world.size > 1:
        for param in params:
            param[...] = to_device(world.broadcast(to_cpu(param)))


def take_share(model: Any, x: np.ndarray, t: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """This rank's rows of the batch, and its share of the tokens."""
    if world.rank >= len(x):  # fewer rows than ranks: go through the motions, with no weight
        return x[:1], t[:1], 0.0
    rows = slice(world.rank, None, world.size)
    return x[rows], t[rows], count_targets(model, t[rows]) / max(count_targets(model, t), 1)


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
