import numpy as np
import pytest
from helpers import (
    LENGTHS,
    TIME_LAYERS,
    D,
    H,
    N,
    T,
    assert_all_close,
    assert_close,
    copies,
    normal,
    weights,
)
from hypothesis import given
from hypothesis import strategies as st

import scratchnn as nn

each_layer = pytest.mark.parametrize("kind", TIME_LAYERS)


class WithAllInputs(nn.Sequential):
    """Makes the peeked vector and the first state inputs, and the last state an output."""

    def forward(self, xs, peek, *state, lengths):
        (layer,) = self.layers
        return layer.forward(xs, peek=peek, state=state, lengths=lengths), *layer.state

    def backward(self, dhs, *dstate):
        (layer,) = self.layers
        return layer.backward(dhs, dstate=dstate), layer.dpeek, *layer.dstate


@each_layer
@pytest.mark.parametrize("width", [1, D], ids=["narrow", "wide"])  # the two ways of TimeGates
@pytest.mark.parametrize("lengths", [None, LENGTHS], ids=["whole", "masked"])
@pytest.mark.parametrize("options", [{}, {"reverse": True, "recurrent_dropout": 0.3}], ids=str)
def test_gradients_of_every_input_state_and_weight(kind, width, lengths, options):
    layer = WithAllInputs(kind(*weights(kind, 6 + width), **options))
    state = [normal(N, H) for _ in range(kind.cell.states)]
    assert (
        nn.gradient_check(layer, normal(N, T, width), normal(N, 6), *state, lengths=lengths) < 1e-6
    )


@pytest.mark.parametrize("kind", [nn.RNN, nn.LSTM, nn.GRU])
def test_one_step_layers_chain_into_the_time_layer(kind, device):
    params, xs = weights(kind.time_layer), normal(N, T, D)
    state = [normal(N, H) for _ in range(kind.time_layer.cell.states)]
    assert nn.gradient_check(kind(*params), xs[:, 0], *state) < 1e-6
    hs = kind.time_layer(*params).forward(xs, state=state)
    for t in range(T):
        state = kind(*params).forward(xs[:, t], *state)
        state = state if kind is nn.LSTM else [state]
        assert_close(state[0], hs[:, t])


@pytest.mark.parametrize("lengths", [None, LENGTHS], ids=["whole", "masked"])
def test_bidirectional_gradients(lengths):
    layer = nn.TimeBiLSTM(*weights(nn.TimeLSTM), *weights(nn.TimeLSTM))
    assert nn.gradient_check(layer, normal(N, T, D), lengths=lengths) < 1e-6


@given(
    st.sampled_from(TIME_LAYERS), st.lists(st.integers(1, T), min_size=1, max_size=4), st.booleans()
)
def test_padded_equals_unpadded(kind, lengths, reverse):
    layer = kind(*weights(kind), reverse=reverse)
    xs, dhs = normal(len(lengths), T, D), normal(len(lengths), T, H)
    xs[np.arange(T) >= np.array(lengths)[:, None]] = np.nan
    hs, state = layer.forward(xs, lengths=lengths), layer.state
    dxs, grads = layer.backward(dhs), copies(layer.grads)
    for n, length in enumerate(lengths):
        assert_close(hs[n, :length], layer.forward(xs[n : n + 1, :length])[0])
        assert_all_close([part[n] for part in state], [part[0] for part in layer.state])
        assert_close(dxs[n, :length], layer.backward(dhs[n : n + 1, :length])[0])
        assert not hs[n, length:].any() and not dxs[n, length:].any()
        grads = [total - grad for total, grad in zip(grads, layer.grads, strict=True)]
    assert_all_close(grads, [np.zeros_like(grad) for grad in grads])


@given(st.sampled_from(TIME_LAYERS), st.integers(1, T - 1), st.integers(1, 6), st.integers(1, 9))
def test_chunked_equals_whole(kind, cut, D, H):
    params, xs = weights(kind, D, H), normal(N, T, D)
    layer = kind(*params, stateful=True)
    chunks = [layer.forward(xs[:, :cut]), layer.forward(xs[:, cut:])]
    assert_close(np.concatenate(chunks, axis=1), kind(*params).forward(xs))


@each_layer
def test_set_state_counts_once_in_a_layer_that_is_not_stateful(kind):
    layer, xs, h = kind(*weights(kind)), normal(N, T, D), normal(N, H)
    from_zero, from_h = layer.forward(xs), layer.forward(xs, state=[h])
    assert not np.allclose(from_zero, from_h)
    layer.set_state(h)
    assert_close(layer.forward(xs), from_h)
    assert_close(layer.forward(xs), from_zero)


@each_layer
def test_backward_repeats_and_leaves_earlier_results_alone(kind):
    layer, dhs = kind(*weights(kind)), normal(N, T, H)
    results = [layer.forward(normal(N, T, D)), layer.h, layer.backward(dhs), layer.dh]
    kept, grads = copies([dhs, *results]), copies(layer.grads)
    assert_close(layer.backward(dhs), results[2])
    assert_all_close(layer.grads, grads)
    layer.forward(normal(N, T, D))
    layer.backward(dhs * 2)
    assert_all_close([dhs, *results], kept)


def test_layers_follow_the_type_of_their_weights():
    layer = nn.TimeGRU(*(w.astype("f") for w in weights(nn.TimeGRU)))
    assert layer.forward(normal(N, T, D)).dtype == layer.backward(normal(N, T, H)).dtype == "f"


def test_mistakes_are_named():
    layer = nn.TimeLSTM(*weights(nn.TimeLSTM), stateful=True)
    with pytest.raises(RuntimeError, match="call forward just before"):
        layer.backward(normal(N, T, H))
    layer.forward(normal(N, T, D))
    with pytest.raises(nn.InputError, match=r"batch of 3.*reset_state"):
        layer.forward(normal(1, T, D))
    with pytest.raises(nn.InputError, match="lengths must lie between 0 and 5"):
        layer.forward(normal(N, T, D), lengths=[6, 1, 1])
    with pytest.raises(nn.InputError, match=r"xs has shape \(3, 2\)"):
        layer.forward(normal(N, D))
    with pytest.raises(nn.InputError, match=r"Wh has shape \(4, 12\), but \(4, 16\)"):
        nn.TimeLSTM(*weights(nn.TimeGRU))


@each_layer
def test_a_repeated_input_equals_a_repeat_vector(kind, device):
    params, x, dhs = weights(kind), normal(N, D), normal(N, T, H)
    vector, plain, quick = nn.RepeatVector(T), kind(*params), kind(*params)
    assert_close(quick.forward(x[:, None], repeat=T), plain.forward(vector.forward(x)))
    assert_close(quick.backward(dhs)[:, 0], vector.backward(plain.backward(dhs)))
    assert_all_close(quick.grads, plain.grads)
