"""Optimizers. Each is one rule that updates a weight in place, together with its own arrays."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from scratchnn.backend import Array, Scalars, fused, xp
from scratchnn.backend.compilable import Compilable
from scratchnn.errors import InputError
from scratchnn.layers.freezing import trainable
from scratchnn.layers.tied import assign

EPSILON = 1e-7
NEGLIGIBLE = 1e-30


def decayed(mean: Array, rate: float) -> Array:
    """Return `rate * mean`, or zero where the mean has become negligible.

    The running means of a weight that gets no gradient, such as the embedding of a rare word, would
    otherwise end as denormal numbers, which many processors multiply much more slowly.
    """
    return rate * mean * (abs(mean) > NEGLIGIBLE)


class Optimizer(Compilable):
    """A subclass gives its `rule`, and says how many arrays the rule keeps for each weight."""

    rule: Callable[..., None]  # rule(param, grad, *memory, *settings)
    memory_size = 0

    def __init__(self, lr: float) -> None:
        self.lr = lr
        self.iter = 0
        self.memory: list[list[Array]] = []
        self._params: list[Array] = []
        self._settings = Scalars()

    def settings(self) -> Sequence[float]:
        """The numbers that the rule needs at this step."""
        return (self.lr,)

    def update(self, params: Sequence[Array], grads: Sequence[Array]) -> None:
        if [param.shape for param in params] != [grad.shape for grad in grads]:
            raise InputError("params and grads must be parallel lists of arrays of the same shapes")
        self.advance(params)
        self.apply(*trainable(params, grads))

    def advance(self, params: Sequence[Array]) -> None:
        """The first half of `update`, which counts the step on the host."""
        self.iter += 1
        self._settings.set(self.settings(), params[0].dtype)

    def apply(self, params: Sequence[Array], grads: Sequence[Array]) -> None:
        """The second half of `update`, which changes the weights on the device."""
        self.adopt(params)
        settings = self._settings.get()
        for param, grad, memory in zip(params, grads, self.memory, strict=True):
            self.apply_to(param, grad, memory, settings)

    def apply_to(self, param: Array, grad: Array, memory: list[Array], settings: list[Any]) -> None:
        self.rule(param, grad, *memory, *settings)

    def adopt(self, params: Sequence[Array]) -> None:
        """Make the rule's arrays for new weights. Freezing or unfreezing changes the list."""
        known = {id(W): memory for W, memory in zip(self._params, self.memory, strict=True)}
        if not known or any(id(W) in known for W in params):
            self.memory = [known.get(id(W)) or self.new_memory(W) for W in params]
        elif [W.shape for W in params] != [W.shape for W in self._params]:
            if self.memory_size:
                raise InputError("this optimizer remembers other weights: give each model its own")
            self.memory = [[] for _ in params]
        self._params = list(params)

    def new_memory(self, param: Array) -> list[Array]:
        return [xp.zeros_like(param) for _ in range(self.memory_size)]

    def saved(self) -> tuple[Any, list[Array]]:
        """Return the numbers and the arrays that a checkpoint has to hold."""
        return [self.iter, self.lr], [array for arrays in self.memory for array in arrays]

    def restore(self, numbers: Any, arrays: list[Array]) -> None:
        assign(self.saved()[1], arrays, "its optimizer")
        self.iter, self.lr = numbers


class SGD(Optimizer):
    """Stochastic gradient descent takes a small step against the gradient."""

    compiled = True

    def __init__(self, lr: float = 0.01) -> None:
        super().__init__(lr)

    @staticmethod
    @fused
    def rule(param: Array, grad: Array, lr: float) -> None:
        param -= lr * grad


class Momentum(Optimizer):
    """The weight moves like a ball that has a velocity, v."""

    compiled = True
    memory_size = 1

    def __init__(self, lr: float = 0.01, momentum: float = 0.9) -> None:
        super().__init__(lr)
        self.momentum = momentum

    def settings(self) -> Sequence[float]:
        return self.lr, self.momentum

    @staticmethod
    @fused
    def rule(param: Array, grad: Array, v: Array, lr: float, momentum: float) -> None:
        v[...] = decayed(v, momentum) - lr * grad
        param += v


class Nesterov(Momentum):
    """Momentum that takes its gradient at the point where the velocity is about to carry it."""

    compiled = True

    @staticmethod
    @fused
    def rule(param: Array, grad: Array, v: Array, lr: float, momentum: float) -> None:
        v[...] = decayed(v, momentum) - lr * grad
        param += momentum * v - lr * grad


class AdaGrad(Optimizer):
    """Weights that have had large gradients take smaller steps. h sums the squares."""

    compiled = True
    memory_size = 1

    def __init__(self, lr: float = 0.01) -> None:
        super().__init__(lr)

    @staticmethod
    @fused
    def rule(param: Array, grad: Array, h: Array, lr: float) -> None:
        h += grad * grad
        param -= lr * grad / (np.sqrt(h) + EPSILON)


class RMSprop(Optimizer):
    """AdaGrad that forgets old gradients: h is a running mean of the squares."""

    compiled = True
    memory_size = 1

    def __init__(self, lr: float = 0.01, decay_rate: float = 0.99) -> None:
        super().__init__(lr)
        self.decay_rate = decay_rate

    def settings(self) -> Sequence[float]:
        return self.lr, 1 - self.decay_rate

    @staticmethod
    @fused
    def rule(param: Array, grad: Array, h: Array, lr: float, rate: float) -> None:
        h[...] = decayed(h, 1 - rate) + rate * grad * grad
        param -= lr * grad / (np.sqrt(h) + EPSILON)


def adam_step(
    grad: Array,
    m: Array,
    v: Array,
    lr: float,
    beta1: float,
    beta2: float,
    m_share: float,
    v_share: float,
    eps: float,
) -> Array:
    """Update m and v in place, and return what to subtract from the weight."""
    m[...] = decayed(m, beta1) + (1 - beta1) * grad
    v[...] = decayed(v, beta2) + (1 - beta2) * grad * grad
    m_hat, v_hat = m / m_share, v / v_share
    return lr * m_hat / (np.sqrt(v_hat) + eps)


class Adam(Optimizer):
    """Momentum and RMSprop together. m and v are running means of the gradient and its square.

    They start at zero, so after t steps they have only the share 1 - beta^t of their true size.
    Dividing by that share is the "bias correction".
    """

    compiled = True
    memory_size = 2

    def __init__(self, lr: float = 0.001, beta1: float = 0.9, beta2: float = 0.999) -> None:
        super().__init__(lr)
        self.beta1, self.beta2 = beta1, beta2

    def settings(self) -> Sequence[float]:
        m_share, v_share = 1 - self.beta1**self.iter, 1 - self.beta2**self.iter
        return self.lr, self.beta1, self.beta2, m_share, v_share, self._epsilon(v_share)

    def _epsilon(self, v_share: float) -> float:
        return EPSILON / v_share**0.5  # the book adds it before the bias correction

    @staticmethod
    @fused
    def rule(param: Array, grad: Array, m: Array, v: Array, *adam: float) -> None:
        param -= adam_step(grad, m, v, *adam)


class AdamW(Adam):
    """Adam that also shrinks every weight a little at each step. It matches PyTorch's AdamW."""

    compiled = True

    def __init__(
        self,
        lr: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        weight_decay: float = 0.01,
        eps: float = 1e-8,
    ) -> None:
        super().__init__(lr, beta1, beta2)
        self.weight_decay, self.eps = weight_decay, eps

    def settings(self) -> Sequence[float]:
        return self.lr * self.weight_decay, *super().settings()

    def _epsilon(self, v_share: float) -> float:
        return self.eps

    @staticmethod
    @fused
    def rule(param: Array, grad: Array, m: Array, v: Array, *settings: float) -> None:
        decay, *adam = settings
        param -= decay * param + adam_step(grad, m, v, *adam)
