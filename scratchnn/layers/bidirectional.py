"""Two recurrent layers that read one sequence, one from each end."""

from typing import Any

from scratchnn.backend import Array, concatenate, to_device
from scratchnn.errors import InputError
from scratchnn.layers.base import Layer
from scratchnn.layers.cell import State
from scratchnn.layers.lstm import TimeLSTM
from scratchnn.layers.recurrent import TimeRecurrent
from scratchnn.layers.sequential import check_layers


class TimeBidirectional(Layer):
    """Maps (N, T, D) to (N, T, 2H), the forward half first. `reverse_layer` has `reverse=True`."""

    compiled = True
    stateful = False  # the reverse half would have to know the next batch

    def __init__(self, forward_layer: TimeRecurrent, reverse_layer: TimeRecurrent) -> None:
        self.layers = [forward_layer, reverse_layer]
        check_layers(self.layers)
        if forward_layer.reverse or not reverse_layer.reverse:
            raise InputError("build the second layer, and only that one, with reverse=True")

    def forward(self, xs: Array, **options: Any) -> Array:
        """The options, such as `lengths`, go to both layers."""
        return concatenate(*(layer.forward(xs, **options) for layer in self.layers))

    def backward(self, dhs: Array | None, *, dstate: State = ()) -> Array:
        """`dstate` may hold the gradient of `h`. With it, `dhs` may be None."""
        H, dxs = len(self.layers[0].params[1]), []
        for layer, half in zip(self.layers, (slice(0, H), slice(H, None)), strict=True):
            dhs_half = None if dhs is None else to_device(dhs)[..., half]
            dxs.append(layer.backward(dhs_half, dstate=[d[:, half] for d in dstate]))
        return dxs[0] + dxs[1]

    @property
    def h(self) -> Array:
        """Each direction's h after it has read the whole sequence, (N, 2H)."""
        halves: list[Any] = [layer.h for layer in self.layers]
        return concatenate(*halves)

    def reset_state(self) -> None:
        for layer in self.layers:
            layer.reset_state()


class TimeBiLSTM(TimeBidirectional):
    def __init__(
        self, Wx1: Array, Wh1: Array, b1: Array, Wx2: Array, Wh2: Array, b2: Array
    ) -> None:
        super().__init__(TimeLSTM(Wx1, Wh1, b1), TimeLSTM(Wx2, Wh2, b2, reverse=True))
