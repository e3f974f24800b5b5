"""The simplest recurrent cell:  h = tanh(x @ Wx + h_prev @ Wh + b).

Going back one step multiplies the gradient by Wh.T and by tanh's slope. Over many steps that
product vanishes or explodes, which is what the LSTM and the GRU are for.
"""

from collections.abc import Sequence

import numpy as np

from scratchnn.layers.cell import Cell, Gates, State
from scratchnn.layers.one_step import OneStep
from scratchnn.layers.recurrent import TimeRecurrent


class RNNCell(Cell):
    compiled = True

    @staticmethod
    def forward(products: Sequence[Gates], state: State) -> tuple[State, State]:
        (gates,), (h_prev,) = products, state
        a = gates.forward(h_prev)  # x @ Wx + h_prev @ Wh + b, with this step's x
        h = np.tanh(a)  # (N, H)
        return (h,), (h,)

    @staticmethod
    def backward(products: Sequence[Gates], cache: State, dstate: State) -> State:
        (gates,), (h,), (dh,) = products, cache, dstate
        da = dh * (1 - h * h)  # tanh' = 1 - tanh²
        return (gates.backward(da),)  # da @ Wh.T


class TimeRNN(TimeRecurrent):
    """Maps (N, T, D) to (N, T, H). Wx is (D, H), Wh (H, H), b (H,)."""

    cell = RNNCell


class RNN(OneStep):
    """forward(x, h_prev) -> h;  backward(dh) -> dx, dh_prev."""

    time_layer = TimeRNN
