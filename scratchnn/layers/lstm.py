"""Long short-term memory.

    f, g, i, o = x @ Wx + h_prev @ Wh + b      four blocks of H columns, in this order

    f = sigmoid(f)      how much of the memory to keep
    g = tanh(g)         what to write
    i = sigmoid(i)      how much of it to write
    o = sigmoid(o)      how much of the memory to show

    c = f * c_prev + g * i
    h = o * tanh(c)

The gradient goes back along c by `dc_prev = dc * f` alone, through no matrix and no tanh. While
the forget gate stays near 1, the gradient does not vanish.
"""

from collections.abc import Sequence

import numpy as np

from scratchnn.layers.activations import sigmoid
from scratchnn.layers.cell import Cell, Gates, State, split
from scratchnn.layers.one_step import OneStep
from scratchnn.layers.recurrent import TimeRecurrent


class LSTMCell(Cell):
    compiled = True
    products = (4,)  # one product feeds four gates
    states = 2  # h and c

    @staticmethod
    def forward(products: Sequence[Gates], state: State) -> tuple[State, State]:
        (gates,), (h_prev, c_prev) = products, state

        f, g, i, o = split(gates.forward(h_prev), 4)  # each (N, H)
        f, g, i, o = sigmoid(f), np.tanh(g), sigmoid(i), sigmoid(o)
        c = f * c_prev + g * i
        tanh_c = np.tanh(c)
        h = o * tanh_c

        return (h, c), (f, g, i, o, c_prev, tanh_c)

    @staticmethod
    def backward(products: Sequence[Gates], cache: State, dstate: State) -> State:
        (gates,), (dh, dc), (f, g, i, o, c_prev, tanh_c) = products, dstate, cache

        # h = o * tanh(c)
        do = dh * tanh_c
        dc = dc + dh * o * (1 - tanh_c * tanh_c)

        # c = f * c_prev + g * i
        df, dc_prev = dc * c_prev, dc * f
        dg, di = dc * i, dc * g

        # sigmoid' = y * (1 - y),  tanh' = 1 - y²
        df *= f * (1 - f)
        dg *= 1 - g * g
        di *= i * (1 - i)
        do *= o * (1 - o)

        dh_prev = gates.backward(df, dg, di, do)
        return dh_prev, dc_prev


class TimeLSTM(TimeRecurrent):
    """Maps (N, T, D) to (N, T, H). Wx is (D, 4H), Wh (H, 4H), b (4H,)."""

    cell = LSTMCell


class LSTM(OneStep):
    """forward(x, h_prev, c_prev) -> h, c;  backward(dh, dc) -> dx, dh_prev, dc_prev."""

    time_layer = TimeLSTM
