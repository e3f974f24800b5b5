"""Cross-entropy losses, each joined to the activation before it, which makes the gradient y - t."""

from typing import Any

import numpy as np

from scratchnn.backend import Array, blocks, fused, get_device, matmul, to_cpu, to_device, xp
from scratchnn.errors import InputError
from scratchnn.layers.activations import log_softmax, sigmoid
from scratchnn.layers.affine import affine, affine_backward
from scratchnn.layers.base import Layer, as_rows, as_sequence, expect_shape
from scratchnn.layers.indices import PADDING, take_indices

SAFE_SCORE = 30  # if the largest score of a row is this near 0, its exp needs no shift


def take_targets(t: Any, scores_shape: tuple[int, ...], ignore_label: int | None) -> Array:
    """For each row of scores, an id; or a row of probabilities, or of zeros where it is padding."""
    t = t if hasattr(t, "shape") else np.asarray(t)
    if scores_shape[-1] == 1:
        raise InputError("a softmax of one score is always 1: give two, or use SigmoidWithLoss")
    if t.shape == scores_shape:
        rows = to_cpu(t).astype(float)
        total = rows.sum(axis=-1)
        if not (rows.min() >= 0 and ((abs(total - 1) < 1e-2) | (total == 0)).all()):
            raise InputError(
                "labels shaped like the scores must be one-hot, or add up to 1 in a row"
            )
        return to_device(rows)
    if t.shape == (*scores_shape[:-1], 1):
        t = t[..., 0]
    expect_shape("the array of labels", t, *scores_shape[:-1])
    return take_indices("labels", t, scores_shape[-1], ignore=ignore_label)


@fused
def _exponentiate(scores: Array, shift: Array) -> None:
    if shift is not None:
        scores -= shift
    np.exp(scores, out=scores)


def _exponentiate_rows(scores: Array, smoothing: float) -> tuple[Array, Array]:
    """scores -> e - total * smoothing / V, in place; return each row's shift and total.

    It goes a block of rows at a time, so that the scores are fetched from memory only once.
    """
    N, V = scores.shape
    shift, total = xp.zeros((2, N, 1), scores.dtype)
    ones = xp.ones((V, 1), scores.dtype)
    may_skip = get_device() == "cpu" and scores.itemsize >= 4  # a GPU would have to wait to look
    for block, block_shift, block_total in blocks(scores, shift, total, size=1 << 17):
        largest = block.max(axis=1, keepdims=True)
        if may_skip and abs(largest).max() < SAFE_SCORE:
            _exponentiate(block, None)
        else:
            block_shift[...] = largest
            _exponentiate(block, largest)
        matmul(block, ones, out=block_total)  # the sum of each row, faster than sum(axis=1)
        if smoothing:
            block -= block_total * (smoothing / V)
    return shift[:, 0], total[:, 0]


def softmax_loss(
    scores: Array, labels: Array, ignore_label: int, smoothing: float = 0.0
) -> tuple[Array, Array, Array]:
    """The mean of -log softmax(scores)[label] over the rows that count. Overwrites `scores`.

    A shift of each row changes nothing, but can keep exp from overflowing. With
    e = exp(scores - shift) and total = sum(e):

        loss    = log(total) + shift - scores[label]        (finite, whatever the scores)
        dscores = (y - t) / count                           (y is the softmax, t the one-hot label)
                = (e - total * t) * (1 / total / count)
                = errors * scale

    Label smoothing takes a share `smoothing` of the one-hot target and spreads it over all V
    tokens, so that the model is never rewarded for being certain.

    Returns the loss, `errors` (N, V) and `scale` (N, 1).
    """
    N, V = scores.shape
    if labels.ndim == 2:  # rows of probabilities
        mass, log_y = labels.sum(axis=1, keepdims=True), log_softmax(scores)
        t = ((1 - smoothing) * labels + smoothing / V * mass).astype(scores.dtype)
        scale = xp.ones((N, 1), scores.dtype) / xp.maximum((mass > 0).sum(), 1).astype(t.dtype)
        return -(t * log_y * scale).sum(), np.exp(log_y) * mass.astype(t.dtype) - t, scale
    counted = labels != ignore_label
    flat, at_label = scores.reshape(-1), xp.arange(0, N * V, V) + labels * counted
    label_scores = flat.take(at_label)
    if smoothing:
        mean_scores = matmul(scores, xp.full((V, 1), 1 / V, scores.dtype))[:, 0]
        label_scores += smoothing * (mean_scores - label_scores)

    shift, total = _exponentiate_rows(scores, smoothing)
    flat[at_label] -= total * (1 - smoothing)  # the scores are now the errors

    weights = counted.astype(scores.dtype)
    weights /= xp.maximum(weights.sum(), 1)
    losses = xp.where(counted, xp.maximum(xp.log(total) + (shift - label_scores), 0), 0)
    return (losses * weights).sum(), scores, (weights / total)[:, None]


def _by_row(ts: Array) -> Array:
    return as_rows(ts) if ts.ndim == 3 else ts.T.ravel()


def cross_entropy_error(y: Array, t: Array) -> Array:
    """The mean of -log y[t], for probabilities `y`, (N, V) or (V,), and ids or one-hot rows `t`."""
    y = to_device(y)
    t = take_targets(t, y.shape, None)
    if t.shape == y.shape:
        return -(t * xp.log(y + 1e-7)).sum() / xp.maximum((t.sum(axis=-1) > 0).sum(), 1)
    labels = t.reshape(-1)
    return -xp.log(y.reshape(len(labels), -1)[xp.arange(len(labels)), labels] + 1e-7).mean()


class SoftmaxWithLoss(Layer):
    """Scores (N, V) and labels (N,) -> the mean loss. Rows labelled `ignore_label` do not count."""

    def __init__(self) -> None:
        super().__init__()
        self.ignore_label = PADDING

    def forward(self, x: Array, t: Array) -> Array:
        x = self._take("x", x, "N", "V")
        return self._loss(x, take_targets(t, x.shape, self.ignore_label))

    def _loss(self, x: Array, labels: Array) -> Array:
        scores = x.astype(np.result_type(x.dtype, np.float32), order="C")  # always a copy
        loss, errors, scale = softmax_loss(scores, labels, self.ignore_label)
        self.cache = errors, scale
        return loss

    def backward(self, dout: float = 1) -> Array:
        errors, scale = self._cached()
        return errors * (scale * dout)


class TimeSoftmaxWithLoss(SoftmaxWithLoss):
    """Scores (N, T, V) and labels (N, T) -> the mean loss."""

    def forward(self, xs: Array, ts: Array) -> Array:
        xs = self._take("xs", xs, "N", "T", "V")
        self._batch_size = len(xs)
        return self._loss(as_rows(xs), _by_row(take_targets(ts, xs.shape, self.ignore_label)))

    def backward(self, dout: float = 1) -> Array:
        return as_sequence(super().backward(dout), self._batch_size)


class TimeAffineWithLoss(Layer):
    """TimeAffine and TimeSoftmaxWithLoss in one: (N, T, H) and labels (N, T) -> the mean loss.

    The scores are a model's largest array. Here they are written once and never copied.
    Like dropout, `label_smoothing` applies only while `train_flg` is set.
    """

    def __init__(self, W: Array, b: Array, *, label_smoothing: float = 0.0) -> None:
        super().__init__(W, b)
        if not 0 <= label_smoothing < 1:
            raise InputError(f"label smoothing is at least 0 and below 1, not {label_smoothing}")
        self.ignore_label, self.label_smoothing, self.train_flg = PADDING, label_smoothing, True
        expect_shape("W", W, "H", "V")
        expect_shape("b", b, W.shape[1])

    def predict(self, hs: Array) -> Array:
        """The scores, (N, T, V)."""
        W, b = self.params
        return as_sequence(affine(as_rows(self._take("hs", hs, "N", "T", len(W))), W, b), len(hs))

    def forward(self, hs: Array, ts: Array) -> Array:
        W, b = self.params
        hs = self._take("hs", hs, "N", "T", len(W))
        labels = take_targets(ts, (*hs.shape[:2], len(b)), self.ignore_label)
        h, smoothing = as_rows(hs), self.label_smoothing if self.train_flg else 0
        self.cache = None  # let go of the last batch's scores before making the next
        loss, errors, scale = softmax_loss(
            affine(h, W, b), _by_row(labels), self.ignore_label, smoothing
        )
        self.cache = h, errors, scale, len(hs)
        return loss

    def backward(self, dout: float = 1) -> Array:
        (W, _), (dW, db), (h, errors, scale, N) = self.params, self.grads, self._cached()
        return as_sequence(affine_backward(h, W, errors, dW, db, scale * dout), N)


class SigmoidWithLoss(Layer):
    """Scores and labels (0 or 1), both (N,) -> the mean of -t log y - (1 - t) log(1 - y)."""

    def forward(self, x: Array, t: Array) -> Array:
        x, t = to_device(x), to_device(t)
        if x.size != t.size:
            raise InputError(f"SigmoidWithLoss: scores {x.shape} and labels {t.shape} do not match")
        t = t.reshape(x.shape).astype(np.result_type(x.dtype, np.float32))
        self.cache = x, t
        return (xp.logaddexp(0, x) - t * x).mean()  # the same, with y = sigmoid(x) put in

    def backward(self, dout: float = 1) -> Array:
        x, t = self._cached()
        return (sigmoid(x) - t) * (dout / x.size)
