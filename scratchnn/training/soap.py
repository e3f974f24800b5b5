"""SOAP: Adam, run in axes that suit the gradient (Vyas and others, 2024; the one-sided form).

Adam gives every weight a step size of its own, but cannot see that the rows of a matrix tend to
move together. The eigenvectors Q of grad @ grad.T are axes along which they do not. So:

    param -= Q @ adam(Q.T @ grad)

A step costs two more products for each matrix, and fewer steps are needed.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from scratchnn.backend import Array, fused, matmul, quiet_blas, to_cpu, to_device, xp
from scratchnn.backend.processes import world
from scratchnn.training.optimizers import Adam, AdamW, adam_step

MAX_AXES = 2048  # finding n axes takes about n³ operations
INTERVAL = 32  # the axes drift slowly, so after the start we find them only every so many steps
VARIANCE_DECAY = 0.8  # how much of the earlier variances is kept when the axes are found again


def _rotate(x: Array, Q: Array) -> Array:
    """Express the shorter side of `x` in the axes Q."""
    return matmul(Q.T, x) if x.shape[0] <= x.shape[1] else matmul(x, Q)


@fused
def _rotated_rule(
    param: Array, grad: Array, m: Array, v: Array, Q: Array, *settings: float
) -> None:
    decay, *adam = settings
    param -= decay * param + _rotate(adam_step(_rotate(grad, Q), m, v, *adam), Q.T)


class SOAP(AdamW):
    """A matrix as long as a large vocabulary costs too much to rotate, and gets plain AdamW.

    Vectors, such as biases, get that too, without the weight decay.
    """

    compiled = True

    def __init__(
        self,
        lr: float = 0.01,
        beta1: float = 0.9,
        beta2: float = 0.99,
        weight_decay: float = 0.1,
        eps: float = 1e-8,
    ) -> None:
        super().__init__(lr, beta1, beta2, weight_decay, eps)

    def new_memory(self, param: Array) -> list[Array]:
        """Return m and v. A matrix also gets its axes, and the gradient's variance along each."""
        n = min(param.shape, default=0)
        if param.ndim != 2 or not 0 < n <= MAX_AXES or max(param.shape) > MAX_AXES + 4 * n:
            return super().new_memory(param)
        return [*super().new_memory(param), xp.eye(n, dtype=param.dtype), xp.zeros(n, param.dtype)]

    def advance(self, params: Sequence[Array]) -> None:
        interval = INTERVAL if self.iter > 4 * INTERVAL else INTERVAL // 8
        if self.iter > 0 and self.iter % interval == 0:
            for memory in self.memory:
                if len(memory) > self.memory_size:
                    _find_axes(*memory)
        super().advance(params)

    def apply_to(self, param: Array, grad: Array, memory: list[Any], settings: list[Any]) -> None:
        if len(memory) > self.memory_size:
            _rotated_rule(param, grad, *memory[:3], *settings)
        elif param.ndim > 1:
            AdamW.rule(param, grad, *memory, *settings)
        else:
            Adam.rule(param, grad, *memory, *settings[1:])


def _find_axes(m: Array, v: Array, Q: Array, variances: Array) -> None:
    """Rotate the axes towards those of the recent gradients, m, and rotate m and v with them."""
    rows = m if m.shape[0] <= m.shape[1] else m.T
    covariance = np.diag(VARIANCE_DECAY * to_cpu(variances)) + to_cpu(matmul(rows, rows.T))
    with quiet_blas():
        variances[...], rotation = map(to_device, world.broadcast(np.linalg.eigh(covariance)))
    Q[...] = matmul(Q, rotation)
    m[...] = _rotate(m, rotation)
    v[...] = _rotate(v, rotation * rotation)
