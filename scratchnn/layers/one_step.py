"""One time step as a layer, for programs that write the loop through time themselves."""

from typing import Any

from scratchnn.backend import Array, to_device
from scratchnn.layers.base import Layer
from scratchnn.layers.recurrent import TimeRecurrent
from scratchnn.layers.shapes import expect_shape


class OneStep(Layer):
    """The subclass's `time_layer`, run on a sequence of length 1."""

    compiled = True
    time_layer: type[TimeRecurrent]

    def __init__(self, Wx: Array, Wh: Array, b: Array) -> None:
        self.layer = self.time_layer(Wx, Wh, b)

    def forward(self, x: Array, *previous: Array) -> Any:
        """Map x and h_prev to h. An LSTM maps x, h_prev and c_prev to h and c."""
        x = to_device(x)
        expect_shape(f"{type(self).__name__}: x", x, "N", len(self.layer.params[0]))
        _, state = self.layer.step(x[:, None], previous)
        return state[0] if len(state) == 1 else tuple(state)

    def backward(self, *dnext: Any) -> tuple[Array, ...]:
        """Map dh to dx and dh_prev. An LSTM maps dh and dc to dx, dh_prev and dc_prev."""
        # The book's loops start these gradients at the number 0, which we pass on as None.
        dstate: Any = [None if isinstance(d, int | float) and d == 0 else d for d in dnext]
        dxs = self.layer.backward(None, dstate=dstate)
        return dxs[:, 0], *self.layer.dstate
