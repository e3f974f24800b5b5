"""Two recurrent layers over one sequence, one from each end."""

from scratchnn.backend import Array, concatenate, to_device
from scratchnn.errors import InputError
from scratchnn.layers.cell import State
from scratchnn.layers.composite import Composite
from scratchnn.layers.lstm import TimeLSTM
from scratchnn.layers.recurrent import TimeRecurrent


class TimeBidirectional(Composite):
    """(N, T, D) -> (N, T, 2H), the forward half first. `reverse_layer` has `reverse=True`."""

    def __init__(self, forward_layer: TimeRecurrent, reverse_layer: TimeRecurrent) -> None:
        if forward_layer.reverse or not reverse_layer.reverse:
            raise InputError("build the second layer, and only that one, with reverse=True")
        super().__init__(forward_layer, reverse_layer)

    def forward(self, xs: Array, *, lengths: Array | None = None, repeat: int = 0) -> Array:
        options = {"repeat": repeat} if repeat else {}
        return concatenate(*(x.forward(xs, lengths=lengths, **options) for x in self.layers))

    def backward(self, dhs: Array | None, *, dstate: State = ()) -> Array:
        """`dstate` may hold the gradient of `h`; `dhs` may then be None."""
        H, dxs = len(self.layers[0].params[1]), []
        for layer, half in zip(self.layers, (slice(0, H), slice(H, None)), strict=True):
            dhs_half = None if dhs is None else to_device(dhs)[..., half]
            dxs.append(layer.backward(dhs_half, dstate=[d[:, half] for d in dstate]))
        return dxs[0] + dxs[1]

    @property
    def h(self) -> Array:
        """(N, 2H): each direction's h once it has read the whole sequence."""
        return concatenate(*(layer.h for layer in self.layers))

    def reset_state(self) -> None:
        for layer in self.layers:
            layer.reset_state()


class TimeBiLSTM(TimeBidirectional):
    def __init__(
        self, Wx1: Array, Wh1: Array, b1: Array, Wx2: Array, Wh2: Array, b2: Array
    ) -> None:
        super().__init__(TimeLSTM(Wx1, Wh1, b1), TimeLSTM(Wx2, Wh2, b2, reverse=True))
