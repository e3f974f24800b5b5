"""A cell is one time step of a recurrent layer. Here are its inputs, and what it must return.

To add your own, subclass `Cell` as rnn.py does; the time loop supplies everything else.
"""

from collections.abc import Callable, Sequence
from typing import Any

from scratchnn.backend import Array, concatenate

type State = Sequence[Array]  # (h,) or (h, c), each (N, H)


def split(a: Array, parts: int) -> list[Array]:
    """(N, parts·H) -> `parts` views of (N, H)."""
    H = a.shape[1] // parts
    return [a[:, k * H : (k + 1) * H] for k in range(parts)]


class Gates:
    """The affine map into a cell's gates, at one time step:  a = ax + h @ Wh.

    `ax` is x @ Wx + b. It does not depend on h, so it is computed for all steps before the loop.
    `keep` is the mask of recurrent dropout, or None.
    """

    def __init__(self, ax: Any, Wh: Array, keep: Array | None) -> None:
        self.ax, self.Wh, self.keep = ax, Wh, keep

    def forward(self, h: Array) -> Array:
        """h, (N, H) -> a, (N, gates·H)."""
        self.h = h if self.keep is None else h * self.keep  # noted, for the gradient of Wh
        return self.ax + self.h @ self.Wh

    def backward(self, *dgates: Array) -> Array:
        """The gradient of each gate's part of a, (N, H) -> the gradient of h."""
        self.da = concatenate(*dgates)  # noted too: every weight's gradient comes from it
        dh = self.da @ self.Wh.T
        return dh if self.keep is None else dh * self.keep


class Cell:
    """The mathematics of one step. It has two static methods, which use only their arguments:

    forward(products, state) -> the next state, and a cache
    backward(products, cache, dstate) -> the gradient of the previous state

    Each calls every one of the `products`, which are `Gates`, once.
    """

    products: tuple[int, ...] = (1,)  # for each recurrent product, how many gates it feeds
    states: int = 1  # how many arrays pass from step to step; h comes first
    forward: Callable[..., tuple[State, Any]]
    backward: Callable[..., Any]

    @staticmethod
    def new_weights(H: int) -> list[Any]:
        """The first values of any further weights. Both methods then get the weights as further
        arguments, and `backward` returns (the state's gradient, a list of the weights')."""
        return []
