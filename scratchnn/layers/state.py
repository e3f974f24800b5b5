"""What a layer carries from one time step to the next, and from one call to the next."""

from scratchnn.backend import Array
from scratchnn.errors import InputError
from scratchnn.layers.base import Layer
from scratchnn.layers.cell import State


class Carrier(Layer):
    """A layer whose output at one step depends on the steps before."""

    stateful = False  # whether each call starts where the last one ended
    state: State = ()  # after forward: where it ended
    goes_on = False  # the same, but only until the next `set_state`, which begins every batch
    state_grows = False  # with each step, as a Transformer's does
    resumed: State = ()  # decoding gives one token a call; this is the state after the earlier ones
    _state_was_set = False

    def starting_state(self, given: State | None = None) -> State:
        carried = self.state if self.stateful or self.goes_on or self._state_was_set else ()
        self._state_was_set = False
        return self.resumed or (carried if given is None else given)

    def set_state(self, h: Array | None, c: Array | None = None) -> None:
        """The next call starts from here, whether or not the layer is stateful."""
        self.state = [h] if c is None else [h, c]  # type: ignore[list-item,unused-ignore]
        self._state_was_set = True

    def reset_state(self) -> None:
        self.state, self._state_was_set = (), False

    def check_rows(self, name: str, part: Array, N: int) -> None:
        if len(part) != N:
            raise InputError(
                f"{type(self).__name__}: {name} is for a batch of {len(part)}, but this batch "
                f"has {N} rows. Call reset_state() when the batch size changes."
            )

    @property
    def h(self) -> Array | None:
        return self.state[0] if self.state else None

    @h.setter
    def h(self, h: Array | None) -> None:
        self.set_state(h, self.c)

    @property
    def c(self) -> Array | None:
        return self.state[1] if len(self.state) > 1 else None

    @c.setter
    def c(self, c: Array | None) -> None:
        self.set_state(self.h, c)
