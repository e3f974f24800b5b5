"""The book's way to carry a state: in the layer, from one call of `forward` to the next.

It is built on top of `step`, which takes the state as an argument and does not store it.
"""

from collections.abc import Callable
from typing import Any

from scratchnn.backend import Array
from scratchnn.layers.children import walk


class Stateful:
    stateful = False  # if True, each call of forward starts where the last one ended
    state: Any = ()  # where the last call ended: (h,) or (h, c)
    _first_state: Any = ()  # what set_state has given for the next call

    def carried_state(self) -> Any:
        """Where the next call of `forward` starts. An empty state stands for zeros."""
        return self._first_state or (self.state if self.stateful else ())

    def run_step_from_start(
        self, step: Callable[..., Any], xs: Array, *, state: Any = None, **options: Any
    ) -> Array:
        first, self._first_state = self.carried_state() if state is None else state, ()
        ys, self.state = step(self, xs, first or None, **options)
        return ys

    def set_state(self, h: Array | None, c: Array | None = None, *more: Array) -> None:
        """Start the next call from this state, whether or not the layer is stateful."""
        self.state = self._first_state = (h,) if c is None else (h, c, *more)

    def reset_state(self) -> None:
        self.state = self._first_state = ()

    @property
    def h(self) -> Array | None:
        return self.state[0] if self.state else None

    @h.setter
    def h(self, h: Array | None) -> None:
        self.set_state(h, *self.state[1:])

    @property
    def c(self) -> Array | None:
        return self.state[1] if len(self.state) > 1 else None

    @c.setter
    def c(self, c: Array | None) -> None:
        self.set_state(self.h, c, *self.state[2:])


def stateful_layers(model: Any) -> list[Stateful]:
    """The layers in the model that carry their state from one batch to the next."""
    return [layer for layer in walk(model) if isinstance(layer, Stateful) and layer.stateful]
