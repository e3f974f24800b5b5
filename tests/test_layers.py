import contextlib

import numpy as np
import pytest
from helpers import LENGTHS, D, H, N, T, V, assert_all_close, assert_close, copies, normal
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import scratchnn as nn
from scratchnn.layers.activations import log_softmax


def ids(*shape, stop=V):
    return np.random.randint(stop, size=shape)


def masked_ids():
    return np.where(np.arange(T) < LENGTHS[:, None], ids(N, T), -1)


CASES = {
    "MatMul": lambda: (nn.MatMul(normal(D, H)), normal(N, D)),
    "Affine": lambda: (nn.Affine(normal(D, H), normal(H)), normal(N, D)),
    "TimeAffine": lambda: (nn.TimeAffine(normal(D, H), normal(H)), normal(N, T, D)),
    "Sigmoid": lambda: (nn.Sigmoid(), normal(N, D)),
    "Softmax": lambda: (nn.Softmax(), normal(N, T, V)),
    "Embedding": lambda: (nn.Embedding(normal(V, D)), ids(11)),
    "Embedding-large": lambda: (nn.Embedding(normal(D, 257).T), np.array([256, 3, 3, 0])),
    "TimeEmbedding": lambda: (nn.TimeEmbedding(normal(V, D)), ids(N, T)),
    "SoftmaxWithLoss": lambda: (nn.SoftmaxWithLoss(), normal(N, V), ids(N)),
    "SigmoidWithLoss": lambda: (nn.SigmoidWithLoss(), normal(T), ids(T, stop=2)),
    "TimeSoftmaxWithLoss": lambda: (nn.TimeSoftmaxWithLoss(), normal(N, T, V), masked_ids()),
    "output-wide": lambda: (
        nn.TimeAffineWithLoss(normal(D, V), normal(V)),
        normal(N, T, D),
        masked_ids(),
    ),
    "output-narrow": lambda: (
        nn.TimeAffineWithLoss(normal(H, V), normal(V)),
        normal(N, T, H),
        masked_ids(),
    ),
    "Dropout": lambda: (nn.Dropout(0.4), normal(N, H)),
    "TimeDropout": lambda: (nn.TimeDropout(0.4, variational=True), normal(N, T, H)),
    "LayerNorm": lambda: (nn.LayerNorm(normal(H), normal(H)), normal(N, T, H)),
    "RepeatVector": lambda: (nn.RepeatVector(T), normal(N, H)),
    "TimeAttention": lambda: (nn.TimeAttention(), normal(N, T, H), normal(N, 2, H)),
}


@pytest.mark.parametrize("name", CASES)
def test_gradients(name, device):
    assert nn.gradient_check(*CASES[name]()) < 1e-6


@pytest.mark.parametrize("name", CASES)
def test_results_stay_as_they_are_and_backward_repeats(name):
    layer, *inputs = CASES[name]()
    kept_inputs, out = copies(inputs), layer.forward(*inputs)
    kept, dout = np.copy(out), normal(*out.shape) if out.ndim else 1
    first, grads = layer.backward(dout), copies(layer.grads)
    np.testing.assert_equal(layer.backward(dout), first)
    assert_all_close(layer.grads, grads)
    assert_all_close(inputs, kept_inputs)
    layer.forward(*CASES[name]()[1:])
    assert_close(out, kept)


def test_gradient_check_catches_a_wrong_backward_pass():
    class Wrong(nn.Affine):
        def backward(self, dout):
            dx = super().backward(dout)
            self.grads[1] *= 1.001
            return dx

    with pytest.raises(AssertionError, match=r"params\[1\]"):
        nn.gradient_check(Wrong(normal(D, H), normal(H)), normal(N, D))
    with pytest.raises(nn.InputError, match="float64"):
        nn.gradient_check(nn.Sigmoid(), np.ones(2, "f"))


def test_masked_attention(device):
    layer, hs_enc, hs_dec = nn.TimeAttention(), normal(N, T, H), normal(N, 2, H)
    assert nn.gradient_check(layer, hs_enc, hs_dec, lengths=LENGTHS) < 1e-6
    contexts = layer.forward(hs_enc, hs_dec, lengths=LENGTHS)
    assert_close(layer.attention_weights[1].sum(axis=1), np.array([1.0, 1, 0]))
    assert_close(contexts[1:2], layer.forward(hs_enc[1:2, :2], hs_dec[1:2]))


def test_the_fast_output_layer_equals_its_two_parts():
    W, b, hs, ts = normal(H, 9000), normal(9000), normal(N, T, H), masked_ids()
    fast, affine, loss = nn.TimeAffineWithLoss(W, b), nn.TimeAffine(W, b), nn.TimeSoftmaxWithLoss()
    y = np.take_along_axis(nn.softmax(hs @ W + b), ts[..., None], 2)
    assert_close(fast.forward(hs, ts), -np.log(y[ts >= 0]).mean())
    assert_close(fast.forward(hs, ts), loss.forward(affine.forward(hs), ts))
    assert_close(fast.backward(0.5), affine.backward(loss.backward(0.5)))
    assert_all_close(fast.grads, affine.grads)


def test_one_hot_labels_equal_ids():
    xs, ts, layer = normal(N, T, V), ids(N, T), nn.TimeSoftmaxWithLoss()
    assert layer.forward(xs, np.eye(V)[ts]) == layer.forward(xs, ts)
    expected = nn.SoftmaxWithLoss().forward(xs[0], ts[0])
    assert_close(nn.cross_entropy_error(nn.softmax(xs[0]), np.eye(V)[ts[0]]), expected, 1e-5)


def test_losses_are_finite_at_large_gaps_and_with_nothing_to_count(device):
    xs, layer = np.array([[[1e4, -1e4], [3e30, 0]]], "f"), nn.TimeSoftmaxWithLoss()
    assert float(layer.forward(xs, np.array([[1, -1]]))) == 2e4
    assert_close(layer.backward(), np.array([[[1, -1], [0, 0]]]))
    assert float(layer.forward(xs, np.array([[-1, -1]]))) == 0
    assert float(nn.SigmoidWithLoss().forward(np.array([-1e4]), np.array([1]))) == 1e4


@given(arrays("f8", (2, 3, 4), elements=st.floats(-1e4, 1e4)))
def test_softmax_and_sigmoid_agree_with_their_definitions(x):
    assert_close(nn.softmax(x), np.exp(x - np.logaddexp.reduce(x, axis=2, keepdims=True)))
    assert_close(nn.sigmoid(x), np.exp(-np.logaddexp(0, -x)))


def test_dropout_scales_in_training_only(device):
    x = np.ones((400, 30, 20), "f")
    assert_close(nn.Dropout(0.25).forward(x, train_flg=False), x)
    y = nn.to_cpu(nn.TimeDropout(0.25).forward(x))
    assert y.dtype == "f" and abs(y.mean() - 1) < 0.01 and abs((y == 0).mean() - 0.25) < 0.01
    assert (y[:, 0] != y[:, 1]).any()
    y = nn.to_cpu(nn.TimeDropout(0.25, variational=True).forward(x))
    assert (y == y[:, :1]).all() and (y[0] != y[1]).any()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (
            lambda: nn.Embedding(normal(V, D)).forward(np.array([-1])),
            "between 0 and 6, but one is -1",
        ),
        (lambda: nn.Embedding(normal(V, D)).forward(nn.to_device(np.array([V]))), "one is 7"),
        (lambda: nn.Embedding(normal(V, D)).forward(np.array([1.0])), "must be integers"),
        (
            lambda: nn.Affine(normal(D, H), normal(H)).forward(normal(N, H)),
            r"\(3, 4\), but \(N, 2\)",
        ),
        (lambda: nn.Affine(normal(D, H), normal(1)), "b has shape"),
        (
            lambda: nn.SoftmaxWithLoss().forward(normal(N, V), np.array([0, 1, V])),
            "labels must lie",
        ),
        (lambda: nn.TimeSoftmaxWithLoss().forward(normal(N, T, V), ids(T, N)), "labels has shape"),
        (lambda: nn.Dropout(1), "dropout ratio"),
    ],
)
def test_mistakes_are_named(mistake, message, device):
    with pytest.raises(nn.InputError, match=message):
        mistake()


def test_ties_are_found_by_memory_and_not_by_value(device):
    W, zeros, other_zeros = normal(H, H), nn.xp.zeros((H, H)), nn.xp.zeros((H, H))
    grads = [normal(H, H) for _ in range(5)]
    before = copies(grads)
    params, summed = nn.remove_duplicate([W, zeros, W.T, other_zeros, W], grads)
    assert len(params) == 3
    assert_all_close(summed, [before[0] + before[2].T + before[4], before[1], before[3]])


def test_label_smoothing_is_the_loss_against_a_softened_target_and_only_in_training():
    layer = nn.TimeAffineWithLoss(normal(H, V), normal(V), label_smoothing=0.2)
    hs, ts = normal(N, T, H), np.random.randint(V, size=(N, T))
    log_p = np.log(nn.softmax(layer.predict(hs)))
    for mode, share in [(contextlib.nullcontext(), 0.2), (nn.inference(), 0)]:
        target = (1 - share) * np.eye(V)[ts] + share / V
        with mode:
            assert_close(layer.forward(hs, ts), -(target * log_p).sum(axis=2).mean())


@pytest.mark.parametrize("offset", [-200, -33, -25, 0, 25, 33, 200])
def test_the_loss_is_as_precise_at_any_offset(offset):
    scores, labels = np.random.randn(70, 3000).astype("f"), np.random.randint(3000, size=70)
    scores[50:] += offset
    layer, log_p = nn.SoftmaxWithLoss(), log_softmax(scores.astype(float))
    assert_close(layer.forward(scores, labels), -log_p[np.arange(70), labels].mean(), 1e-6)
    assert_close(layer.backward() * 70, np.exp(log_p) - (labels[:, None] == np.arange(3000)), 1e-6)
