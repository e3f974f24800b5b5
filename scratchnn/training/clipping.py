"""Gradient clipping, the remedy for exploding gradients."""

from collections.abc import Sequence

import numpy as np

from scratchnn.backend import Array, rescale, sum_of_squares, xp
from scratchnn.errors import InputError


def clip_grads(grads: Sequence[Array], max_norm: float) -> Array:
    """If all the gradients, as one vector, are longer than `max_norm`, shorten them in place:

        if norm > max_norm:  grad *= max_norm / norm

    Returns their length before that. If it is not finite, they are set to zero.
    """
    if not max_norm > 0:
        raise InputError(f"gradients are clipped to a positive norm, not to {max_norm}")
    norm = xp.sqrt(sum_of_squares(grads))
    length = xp.where(xp.isfinite(norm), norm + 1e-6, np.float32("nan"))
    rescale(grads, xp.minimum(max_norm / length, 1))
    return norm
