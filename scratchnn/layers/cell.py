"""A cell is one time step of a recurrent layer. This file says what it is given and must return.

To write your own, subclass `Cell` as rnn.py does. The time loop supplies everything else.
"""

from collections.abc import Sequence
from typing import Any

from scratchnn.backend import Array, concatenate
from scratchnn.backend.compilable import Compilable
from scratchnn.errors import InputError

type State = Sequence[Array]  # such as (h,) or (h, c); the first array is the layer's output


def split(a: Array, parts: int) -> list[Array]:
    """Cut (N, parts·H) into `parts` views of shape (N, H)."""
    H = a.shape[1] // parts
    return [a[:, k * H : (k + 1) * H] for k in range(parts)]


class Gates:
    """The affine map into a cell's gates at one time step:  a = ax + h @ Wh.

    `ax` is x @ Wx + b. It does not depend on h, so the layer computes it for all steps at once.
    """

    h: Any = None
    da: Any = None

    def __init__(self, ax: Any, Wh: Array, dropout_mask: Array | None) -> None:
        self.ax, self.Wh, self.dropout_mask = ax, Wh, dropout_mask

    def forward(self, h: Array) -> Array:
        """Map h, (N, H), to a, (N, gates·H). We keep h, because the gradient of Wh needs it."""
        self.h = h if self.dropout_mask is None else h * self.dropout_mask
        return self.ax + self.h @ self.Wh

    def backward(self, *dgates: Array) -> Array:
        """Take the gradient of each gate's part of a, (N, H), and return the gradient of h."""
        self.da = concatenate(*dgates)  # the gradients of Wx, Wh and b all come from da
        dh = self.da @ self.Wh.T
        return dh if self.dropout_mask is None else dh * self.dropout_mask


class InputGates:
    """Gates that depend on the input alone:  a = x @ Wx + b."""

    da: Any = None

    def __init__(self, ax: Any) -> None:
        self.ax = ax

    def forward(self) -> Array:
        return self.ax

    def backward(self, *dgates: Array) -> None:
        self.da = concatenate(*dgates)


class Cell(Compilable):
    """The mathematics of one time step, as two static methods:

        forward(products, state) -> the next state, and a cache
        backward(products, cache, dstate) -> the gradient of the previous state

    `products` has one `Gates` for each recurrent product, and then one `InputGates` if the cell
    has any input gates. Both methods call each of them once.

    The methods run as plain NumPy, unless the class says `compiled = True`.
    """

    products: tuple[int, ...] = (1,)  # for each product with Wh, the number of gates that it feeds
    input_gates = 0  # the number of gates that do not look at the state
    states = 1  # the number of arrays that pass from step to step

    @classmethod
    def state_shapes(cls, H: int) -> list[tuple[int, ...]]:
        """The shape of each array of the state, without the batch axis. h comes first."""
        return [(H,)] * cls.states

    @staticmethod
    def new_weights(H: int) -> list[Any]:
        """The initial values of any further weights, which both methods get as further arguments.

        `backward` then returns the state's gradient and a list of those weights' gradients.
        """
        return []

    @staticmethod
    def forward(*args: Any, **options: Any) -> tuple[State, Any]:
        raise InputError("the cell has no forward method: write forward(products, state)")

    @staticmethod
    def backward(*args: Any, **options: Any) -> Any:
        raise InputError(
            "the cell has no backward method, so it cannot be trained: "
            "write backward(products, cache, dstate)"
        )
