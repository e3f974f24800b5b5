"""Using a model changes nothing in it, and runs the network that was trained."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import (
    MODELS,
    D,
    H,
    N,
    T,
    V,
    assert_all_close,
    assert_close,
    batch,
    build,
    copies,
    normal,
    weights,
)

import scratchnn as nn
from scratchnn.backend import replay
from scratchnn.pretrained import ADDITION, FRENCH, PROSE


def test_threads_share_a_model():
    solver, translator, writer = map(nn.load, (ADDITION, FRENCH, PROSE))

    def use(k):
        text = writer.generate("The", 20, seed=k)
        return solver.solve(f"{220 + k}+440"), translator.translate(f"I have {k + 2} dogs."), text

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(use, range(24)))
    assert together == list(map(use, range(24))) and together[0][0] == "660"


class Squashed(nn.Rnnlm):
    def predict(self, xs):
        return np.tanh(3 * super().predict(xs))


@pytest.mark.parametrize("kind", [Squashed, nn.Rnnlm])
def test_next_tokens_is_the_trained_network(kind):
    tokenizer = nn.learn_tokenizer("abc\n")
    writer = nn.Writer(kind(4, 6, 6, embedding_scale=1.0), tokenizer)
    for writer.model.stack.residual in (False, True):
        for _ in range(3):  # run, recorded, and replayed
            expected = writer.probabilities("abca")[-1][1]
            assert dict(writer.next_tokens("abc"))["a"] == pytest.approx(expected, 1e-5)


@pytest.mark.parametrize("name", ["seq2seq", "peeky", "attention", "residual"])
def test_replayed_decoding_equals_the_layers_and_follows_the_weights(name, device):
    model, (xs, _) = build(name, dtype="float32"), batch(padded=True)
    for _ in range(2):
        found = []
        for mode in ("replayed", "replayed", "fused"):
            nn.set_device(nn.get_device(), mode=mode)
            found.append(model.beam_search(xs, 0, V, 6, width=3))
        assert found[0] == found[1] == found[2]
        model.params[-2][...] *= -2
    (_, kept), *_ = replay._kept[model.decoder].values()
    assert any(isinstance(x, tuple) for x in kept.recordings.values()) or (name, device) == (
        "peeky",
        "cpu",
    )


@pytest.mark.parametrize("name", MODELS)
def test_use_between_forward_and_backward_changes_no_gradient(name):
    found = []
    for is_used in (False, True):
        model, other = build(name, dropout_ratio=0.3), batch(seed=5)
        model.forward(*batch())
        if is_used:
            nn.eval_loss(model, *other)
            if isinstance(model, nn.Rnnlm):
                nn.greedy(model.new_step(), None, other[0][:, 0], 3)
            elif isinstance(model, nn.Seq2seq):
                model.generate_batch(other[0], 0, 3)
            else:
                model.predict(other[0])
        model.backward()
        found.append(copies(model.grads))
    assert_all_close(*found)


def test_evaluation_finds_every_dropout():
    class Net:
        def __init__(self):
            self.blocks = {"a": [[nn.Dropout(0.9)]]}
            self.loss, self.params, self.grads = nn.SoftmaxWithLoss(), [], []

        def forward(self, x, t):
            return self.loss.forward(self.blocks["a"][0][0].forward(x), t)

    x, t, net = normal(8, 3), np.zeros(8, int), Net()
    assert nn.eval_loss(net, x, t) == pytest.approx(nn.SoftmaxWithLoss().forward(x, t))
    assert net.forward(x, t) != pytest.approx(nn.eval_loss(net, x, t))


def test_a_layer_used_twice_is_refused():
    lstm, affine = nn.TimeLSTM(*weights(nn.TimeLSTM, H, H)), nn.Affine(normal(H, H), normal(H))
    with pytest.raises(nn.InputError, match="twice"):
        nn.TimeStack([lstm, lstm])
    for layer, x in ((lstm, normal(N, T, H)), (affine, normal(N, H))):
        dx = layer.backward(layer.forward(layer.forward(x)))
        with pytest.raises(RuntimeError, match="used twice"):
            layer.backward(dx)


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
