"""A cell is one time step of a recurrent layer. This file says what it gets and what it owes.

To add your own, subclass `Cell` as rnn.py does; the time loop supplies everything else.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from scratchnn.backend import Array
from scratchnn.layers.gates import Gates

State = Sequence[Array]  # (h,) or (h, c), each (N, H)


def split(a: Array, parts: int) -> list[Array]:
    """(N, parts·H) -> `parts` views of (N, H)."""
    H = a.shape[1] // parts
    return [a[:, k * H : (k + 1) * H] for k in range(parts)]


class Cell(ABC):
    """The mathematics of one step. Both methods must depend on their arguments alone."""

    products: tuple[int, ...] = (1,)  # for each recurrent product, how many gates it feeds
    states: int = 1  # how many arrays pass from step to step; h comes first

    @staticmethod
    @abstractmethod
    def forward(products: Sequence[Gates], state: State) -> tuple[State, Any]:
        """Call each product's `forward` once; return the next state, and a cache for backward."""

    @staticmethod
    @abstractmethod
    def backward(products: Sequence[Gates], cache: Any, dstate: State) -> State:
        """Call each product's `backward` once; return the previous state's gradient."""
