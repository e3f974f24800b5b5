"""Losses. Each gradient comes out as the same thing: the prediction, y, less the target, t."""

import math
from typing import Any

import numpy as np

from scratchnn.backend import Array, fused, to_cpu, to_device, xp
from scratchnn.errors import InputError
from scratchnn.layers.activations import log_softmax, sigmoid
from scratchnn.layers.affine import TimeAffine
from scratchnn.layers.base import Layer, expect_shape, rows
from scratchnn.layers.composite import Composite
from scratchnn.layers.indices import PADDING, as_array, is_checked, refuse_if_any, take_indices
from scratchnn.layers.walk import for_use


class SoftmaxWithLoss(Layer):
    """Scores x (N, V) and labels t (N,) -> the mean cross-entropy. With t as one-hot rows:

        y = softmax(x)        loss = -sum(t * log(y)) / N        dx = (y - t) / N

    Rows labelled `ignore_label` do not count. In training, `label_smoothing` spreads that share
    of t over all V classes, so that the model is never rewarded for being certain.
    """

    axes: tuple[str, ...] = ("N", "V")
    train_flg = True

    def __init__(self, *, label_smoothing: float = 0.0) -> None:
        super().__init__()
        if not 0 <= label_smoothing < 1:
            raise InputError(f"label smoothing is at least 0 and below 1, not {label_smoothing}")
        self.ignore_label, self.label_smoothing = PADDING, float(label_smoothing)

    def forward(self, x: Array, t: Array) -> Array:
        x = self._take("x", x, *self.axes)
        t, spread = (
            take_targets(t, x.shape, self.ignore_label),
            self.label_smoothing * self.train_flg,
        )
        log_y = log_softmax(to_device(rows(x), np.result_type(x.dtype, np.float32)))

        if t.shape == x.shape:  # probabilities, or a row of zeros for padding
            t = rows(t).astype(log_y.dtype)
            counted, losses = t.sum(axis=1) > 0, -(t * log_y).sum(axis=1)
        else:  # ids. A one-hot row picks out one term of the sum
            counted = t.ravel() != self.ignore_label
            t = t.ravel() * counted
            losses = -log_y[xp.arange(len(t)), t]
        if spread:
            losses = (1 - spread) * losses - spread * _mean_of_each_row(log_y)[:, 0]

        shares = counted.astype(log_y.dtype)  # of the mean: 1 / N, or 0 for padding
        shares /= xp.maximum(shares.sum(), 1)
        self.remember(log_y, t, shares, spread, x.shape)
        return (xp.where(counted, losses, 0) * shares).sum()

    def backward(self, dout: float = 1) -> Array:
        log_y, t, shares, spread, shape = self.recall()
        shares = shares * dout
        dx = _weighted_y(log_y, shares[:, None], spread / shape[-1])
        if t.ndim == 2:
            dx -= (1 - spread) * shares[:, None] * t
        else:
            dx[xp.arange(len(t)), t] -= (1 - spread) * shares
        return dx.reshape(shape)


@fused
def _mean_of_each_row(x: Array) -> Array:
    return x.mean(axis=-1, keepdims=True)


@fused
def _weighted_y(log_y: Array, shares: Array, spread_to_each: float) -> Array:
    return (np.exp(log_y) - spread_to_each) * shares


class TimeSoftmaxWithLoss(SoftmaxWithLoss):
    """Scores (N, T, V) and labels (N, T) -> the mean loss."""

    axes = ("N", "T", "V")


class TimeAffineWithLoss(Composite):
    """TimeAffine, then TimeSoftmaxWithLoss: (N, T, H) and labels (N, T) -> the mean loss."""

    def __init__(self, W: Array, b: Array, *, label_smoothing: float = 0.0) -> None:
        self.affine = TimeAffine(W, b)
        self.loss = TimeSoftmaxWithLoss(label_smoothing=label_smoothing)
        super().__init__(self.affine, self.loss)

    def predict(self, hs: Array) -> Array:
        """The scores, (N, T, V)."""
        return for_use(self.affine).forward(hs)

    def forward(self, hs: Array, ts: Array) -> Array:
        return self.loss.forward(self.affine.forward(hs), ts)

    def backward(self, dout: float = 1) -> Array:
        return self.affine.backward(self.loss.backward(dout))


class MeanSquaredError(Layer):
    """Predictions y and targets t, of one shape -> mean((y - t)²)."""

    def forward(self, y: Array, t: Array) -> Array:
        y = to_device(y)
        t = to_device(t, np.result_type(y.dtype, np.float32))
        error = y - self._take("t", t[..., None] if (*t.shape, 1) == y.shape else t, *y.shape)
        self.remember(error)
        return (error * error).mean()

    def backward(self, dout: float = 1) -> Array:
        (error,) = self.recall()
        return error * (2 * dout / error.size)


def take_targets(t: Any, scores_shape: tuple[int, ...], ignore_label: int | None) -> Array:
    """For each row of scores, an id; or a row of probabilities, or of zeros where it is padding."""
    t = as_array(t)
    if scores_shape[-1] == 1:
        raise InputError("a softmax of one score is always 1: give two, or use SigmoidWithLoss")
    if t.shape == scores_shape:
        chances = to_cpu(t).astype(float)
        total = chances.sum(axis=-1)
        if not (chances.min() >= 0 and ((abs(total - 1) < 1e-2) | (total == 0)).all()):
            raise InputError(
                "labels shaped like the scores must be one-hot, or add up to 1 in a row"
            )
        return to_device(chances / np.where(total > 0, total, 1)[..., None])
    if t.shape == (*scores_shape[:-1], 1):
        t = t[..., 0]
    expect_shape("the array of labels", t, *scores_shape[:-1])
    return take_indices("labels", t, scores_shape[-1], ignore=ignore_label)


def perplexity(loss: float) -> float:
    """exp(loss): the number of equally likely tokens that would leave the model as unsure."""
    return math.exp(min(loss, 700))  # any more would overflow


def cross_entropy_error(y: Array, t: Array) -> Array:
    """The mean of -log y[t], for probabilities `y`, (N, V) or (V,), and ids or one-hot rows `t`."""
    y = to_device(y)
    t = take_targets(t, y.shape, None)
    if t.shape == y.shape:
        return -(t * xp.log(y + 1e-7)).sum() / xp.maximum((t.sum(axis=-1) > 0).sum(), 1)
    labels = t.reshape(-1)
    return -xp.log(y.reshape(len(labels), -1)[xp.arange(len(labels)), labels] + 1e-7).mean()


class SigmoidWithLoss(Layer):
    """Scores and labels (0 or 1), both (N,) -> the mean of -t log y - (1 - t) log(1 - y)."""

    def forward(self, x: Array, t: Array) -> Array:
        if not is_checked():
            labels = to_cpu(t)
            refuse_if_any((labels < 0) | (labels > 1), labels, "labels must lie between 0 and 1")
        x, t = to_device(x), to_device(t)
        if x.size != t.size:
            raise InputError(f"SigmoidWithLoss: scores {x.shape} and labels {t.shape} do not match")
        t = t.reshape(x.shape).astype(np.result_type(x.dtype, np.float32))
        self.remember(x, t)
        return (xp.logaddexp(0, x) - t * x).mean()  # the same, with y = sigmoid(x) put in

    def backward(self, dout: float = 1) -> Array:
        x, t = self.recall()
        return (sigmoid(x) - t) * (dout / x.size)
