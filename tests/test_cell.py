import numpy as np
from helpers import (
    D,
    H,
    N,
    T,
    assert_all_close,
    assert_close,
    batch,
    build,
    normal,
    weights,
)

import scratchnn as nn


class PeepholeCell(nn.Cell):
    """One gate, which looks at the state through a vector of its own."""

    products = (2,)

    @staticmethod
    def new_weights(H):
        return [np.full(H, 0.3)]

    @staticmethod
    def forward(products, state, p):
        (h,), (a, g) = state, nn.split(products[0].forward(state[0]), 2)
        f, g = nn.sigmoid(a + p * h), np.tanh(g)
        return (f * h + g,), (f, g, h)

    @staticmethod
    def backward(products, cache, dstate, p):
        (f, g, h), (dh,) = cache, dstate
        da = dh * h * f * (1 - f)
        return (dh * f + da * p + products[0].backward(da, dh * (1 - g * g)),), [da * h]


class TimePeephole(nn.TimeRecurrent):
    cell = PeepholeCell


def test_a_cell_with_weights_of_its_own(device):
    params, xs, dhs = weights(TimePeephole), normal(N, T, D), normal(N, T, H)
    assert nn.gradient_check(TimePeephole(*params), xs, lengths=[5, 2, 0]) < 1e-6
    layers = [TimePeephole(*(W.astype(dtype) for W in params)) for dtype in "fd"]
    for layer in layers:
        layer.forward(xs)
        layer.backward(dhs)
    assert_close(layers[0].grads[3], layers[1].grads[3], 1e-5)
    assert build("seq2seq", cell=TimePeephole).count_params() == build(
        "seq2seq", cell="rnn"
    ).count_params() + 2 * (H * (D + H + 1) + H)


class Wrapped(nn.TimeGRU):
    def forward(self, xs, *, lengths=None, state=None):
        return super().forward(xs, lengths=lengths, state=state)


def test_a_readers_own_time_layer_gets_the_repeated_vector_in_full():
    results = []
    for cell in ("gru", Wrapped):
        model = build("repeat-both-ways", cell=cell)
        loss = model.forward(*batch())
        model.backward()
        results.append([loss, *model.grads])
    assert_all_close(*results)
