"""The gated recurrent unit: an LSTM's gating, with no separate memory.

    z, r = sigmoid(x @ Wx + h_prev @ Wh + b)      the first 2H columns: update and reset gates
    g    = tanh(x @ Wx + (r * h_prev) @ Wh + b)   the last H columns: the candidate
    h    = (1 - z) * h_prev + z * g

r acts before the product, so there are two products, one after the other. (PyTorch's nn.GRU puts
r after the product, and is a different function.)
"""

from collections.abc import Sequence

import numpy as np

from scratchnn.layers.activations import sigmoid
from scratchnn.layers.cell import Cell, Gates, State, split
from scratchnn.layers.one_step import OneStep
from scratchnn.layers.recurrent import TimeRecurrent


class GRUCell(Cell):
    compiled = True
    products = (2, 1)  # the first product feeds z and r, the second g

    @staticmethod
    def forward(products: Sequence[Gates], state: State) -> tuple[State, State]:
        (gates, candidate), (h_prev,) = products, state

        z, r = split(sigmoid(gates.forward(h_prev)), 2)  # each (N, H)
        g = np.tanh(candidate.forward(r * h_prev))
        h = h_prev + z * (g - h_prev)

        return (h,), (z, r, g, h_prev)

    @staticmethod
    def backward(products: Sequence[Gates], cache: State, dstate: State) -> State:
        (gates, candidate), (dh,), (z, r, g, h_prev) = products, dstate, cache

        # h = (1 - z) * h_prev + z * g
        dz, dg = dh * (g - h_prev), dh * z
        dh_prev = dh - dg

        # g = tanh(candidate(r * h_prev))
        drh = candidate.backward(dg * (1 - g * g))
        dr = drh * h_prev
        dh_prev += drh * r

        # z, r = sigmoid(gates(h_prev))
        dz *= z * (1 - z)
        dr *= r * (1 - r)
        dh_prev += gates.backward(dz, dr)
        return (dh_prev,)


class TimeGRU(TimeRecurrent):
    """Maps (N, T, D) to (N, T, H). Wx is (D, 3H), Wh (H, 3H), b (3H,)."""

    cell = GRUCell


class GRU(OneStep):
    """forward(x, h_prev) -> h;  backward(dh) -> dx, dh_prev."""

    time_layer = TimeGRU
