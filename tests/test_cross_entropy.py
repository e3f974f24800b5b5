import contextlib

import numpy as np
import pytest
from helpers import LENGTHS, H, N, T, V, assert_all_close, assert_close, normal

import scratchnn as nn
from scratchnn.layers.activations import log_softmax


def test_soft_labels_give_the_true_cross_entropy():
    y, t = np.array([[0.7, 0.2, 0.1], [0.1, 0.1, 0.8]]), np.array([[0.5, 0.5, 0], [0, 0, 0]])
    expected = -(np.log(0.7) + np.log(0.2)) / 2
    assert nn.SoftmaxWithLoss().forward(np.log(y), t) == pytest.approx(expected)
    assert nn.TimeSoftmaxWithLoss().forward(np.log(y)[None], t[None]) == pytest.approx(expected)
    assert nn.cross_entropy_error(y, t) == pytest.approx(expected, 1e-5)
    assert nn.gradient_check(nn.SoftmaxWithLoss(), np.log(y), t) < 1e-6
    for scores, labels in [(y, 2 * t), (y[:, :1], np.zeros((2, 1), int))]:
        with pytest.raises(nn.InputError):
            nn.SoftmaxWithLoss().forward(scores, labels)


def ids(*shape, stop=V):
    return np.random.randint(stop, size=shape)


def masked_ids():
    return np.where(np.arange(T) < LENGTHS[:, None], ids(N, T), -1)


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
