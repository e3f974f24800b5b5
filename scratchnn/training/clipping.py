"""Gradient clipping, the remedy for exploding gradients."""

from collections.abc import Sequence

import numpy as np

from scratchnn.backend import Array, matmul, rescale, xp
from scratchnn.errors import InputError


def clip_grads(grads: Sequence[Array], max_norm: float) -> Array:
    """If all the gradients, as one vector, are longer than `max_norm`, shorten them in place:

        if norm > max_norm:  grad *= max_norm / norm

    Returns their length before that. If it is not finite, they are set to zero.
    """
    if not max_norm > 0:
        raise InputError(f"gradients are clipped to a positive norm, not to {max_norm}")
    squares = xp.empty((len(grads), 1, 1), grads[0].dtype)
    for index, grad in enumerate(grads):
        flat = (grad.T if grad.flags.f_contiguous else grad).reshape(1, -1)
        matmul(flat, flat.T, out=squares[index])
    norm = xp.sqrt(squares.sum())
    length = xp.where(xp.isfinite(norm), norm + 1e-6, np.float32("nan"))
    rescale(grads, xp.minimum(max_norm / length, 1))
    return norm
