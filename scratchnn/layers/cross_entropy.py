"""The cross-entropy loss, for choosing one of V classes or tokens."""

import math
from typing import Any

import numpy as np

from scratchnn.backend import Array, fused, to_cpu, to_device, xp
from scratchnn.errors import InputError
from scratchnn.layers.activations import log_softmax
from scratchnn.layers.affine import TimeAffine
from scratchnn.layers.base import Layer
from scratchnn.layers.indices import PADDING, as_array, take_indices
from scratchnn.layers.mode import inference, is_training, keeps_cache
from scratchnn.layers.shapes import expect_shape, rows


class SoftmaxWithLoss(Layer):
    """Maps scores x, (N, V), and labels t, (N,), to the mean loss. With t as one-hot rows:

        y = softmax(x)        loss = -sum(t * log(y)) / N        dx = (y - t) / N

    Rows labelled `ignore_label` do not count. In training, `label_smoothing` spreads that share
    of t over all V classes, so that the model is never rewarded for being certain.
    """

    compiled = True
    axes: tuple[str, ...] = ("N", "V")

    def __init__(self, *, label_smoothing: float = 0.0) -> None:
        if not 0 <= label_smoothing < 1:
            raise InputError(f"label smoothing is at least 0 and below 1, not {label_smoothing}")
        self.ignore_label, self.label_smoothing = PADDING, float(label_smoothing)

    def forward(self, x: Array, t: Array) -> Array:
        x = self.check_input("x", x, *self.axes)
        t = check_targets(t, x.shape, self.ignore_label)
        smoothing = self.label_smoothing if is_training() else 0.0
        log_y = log_softmax(to_device(rows(x), np.result_type(x.dtype, np.float32)))

        if t.shape == x.shape:  # each row of t holds probabilities, or only zeros for padding
            t = rows(t).astype(log_y.dtype)
            is_counted, losses = t.sum(axis=1) > 0, -(t * log_y).sum(axis=1)
        else:  # t holds ids, and a one-hot row would pick out just that term of the sum
            is_counted = t.ravel() != self.ignore_label
            t = t.ravel() * is_counted
            losses = -log_y[xp.arange(len(t)), t]
        if smoothing:
            losses = (1 - smoothing) * losses - smoothing * _mean_of_each_row(log_y)[:, 0]

        row_weights = is_counted.astype(log_y.dtype)  # these become 1 / N, and 0 for padding
        row_weights /= xp.maximum(row_weights.sum(), 1)
        if keeps_cache():
            self.cache = log_y, t, row_weights, smoothing, x.shape
        return (xp.where(is_counted, losses, 0) * row_weights).sum()

    def backward(self, dout: float = 1) -> Array:
        self.check_cache()
        log_y, t, row_weights, smoothing, shape = self.cache
        row_weights = row_weights * dout
        dx = _weighted_y(log_y, row_weights[:, None], smoothing / shape[-1])
        if t.ndim == 2:
            dx -= (1 - smoothing) * row_weights[:, None] * t
        else:
            dx[xp.arange(len(t)), t] -= (1 - smoothing) * row_weights
        return dx.reshape(shape)


@fused
def _mean_of_each_row(x: Array) -> Array:
    return x.mean(axis=-1, keepdims=True)


@fused
def _weighted_y(log_y: Array, row_weights: Array, smoothing_per_class: float) -> Array:
    return (np.exp(log_y) - smoothing_per_class) * row_weights


class TimeSoftmaxWithLoss(SoftmaxWithLoss):
    """Maps scores, (N, T, V), and labels, (N, T), to the mean loss."""

    axes = ("N", "T", "V")


class TimeAffineWithLoss(Layer):
    """TimeAffine and then TimeSoftmaxWithLoss. Maps (N, T, H) and labels to the mean loss."""

    compiled = True

    def __init__(self, W: Array, b: Array, *, label_smoothing: float = 0.0) -> None:
        self.affine = TimeAffine(W, b)
        self.loss = TimeSoftmaxWithLoss(label_smoothing=label_smoothing)

    def predict(self, hs: Array) -> Array:
        """Return the scores, (N, T, V)."""
        with inference():
            return self.affine.forward(hs)

    def forward(self, hs: Array, ts: Array) -> Array:
        return self.loss.forward(self.affine.forward(hs), ts)

    def backward(self, dout: float = 1) -> Array:
        return self.affine.backward(self.loss.backward(dout))


def check_targets(t: Any, scores_shape: tuple[int, ...], ignore_label: int | None) -> Array:
    """Return `t` on the device. For each row of scores it has an id or a row of probabilities."""
    t = as_array(t)
    if scores_shape[-1] == 1:
        raise InputError("a softmax of one score is always 1: give two, or use SigmoidWithLoss")
    if t.shape == scores_shape:
        p = to_cpu(t).astype(float)
        total = p.sum(axis=-1)
        if not (p.min() >= 0 and ((abs(total - 1) < 1e-2) | (total == 0)).all()):
            raise InputError(
                "labels shaped like the scores must be one-hot, or add up to 1 in a row"
            )
        return to_device(p / np.where(total > 0, total, 1)[..., None])
    if t.shape == (*scores_shape[:-1], 1):
        t = t[..., 0]
    expect_shape("the array of labels", t, *scores_shape[:-1])
    return take_indices("labels", t, scores_shape[-1], ignore=ignore_label)


def perplexity(loss: float) -> float:
    """exp(loss). A model is as unsure as if it chose among that many equally likely tokens."""
    return math.exp(min(loss, 700))  # a larger loss would overflow


def cross_entropy_error(y: Array, t: Array) -> Array:
    """The mean of -log y[t], for probabilities `y`, (N, V) or (V,), and ids or one-hot rows `t`."""
    y = to_device(y)
    t = check_targets(t, y.shape, None)
    if t.shape == y.shape:
        return -(t * xp.log(y + 1e-7)).sum() / xp.maximum((t.sum(axis=-1) > 0).sum(), 1)
    labels = t.reshape(-1)
    return -xp.log(y.reshape(len(labels), -1)[xp.arange(len(labels)), labels] + 1e-7).mean()
