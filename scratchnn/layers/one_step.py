"""One time step as a layer, for those who write the loop themselves."""

from typing import Any

from scratchnn.backend import Array
from scratchnn.layers.composite import Composite
from scratchnn.layers.recurrent import TimeRecurrent


class OneStep(Composite):
    """The subclass's `time_layer`, run with T = 1."""

    time_layer: type[TimeRecurrent]

    def __init__(self, Wx: Array, Wh: Array, b: Array) -> None:
        self.layer = self.time_layer(Wx, Wh, b)
        super().__init__(self.layer)

    def forward(self, x: Array, *previous: Array) -> Any:
        """x, h_prev -> h. For an LSTM: x, h_prev, c_prev -> h, c."""
        x = self._take("x", x, "N", len(self.params[0]))
        self.layer.forward(x[:, None], state=previous)
        return self.layer.h if self.layer.cell.states == 1 else tuple(self.layer.state)

    def backward(self, *dnext: Array) -> tuple[Array, ...]:
        """dh -> dx, dh_prev. For an LSTM: dh, dc -> dx, dh_prev, dc_prev."""
        # A loop written by hand often starts these at the number 0.
        dxs = self.layer.backward(None, dstate=[_zero_as_none(d) for d in dnext])
        return dxs[:, 0], *self.layer.dstate


def _zero_as_none(gradient: Array) -> Array:
    return None if isinstance(gradient, int | float) and gradient == 0 else gradient
