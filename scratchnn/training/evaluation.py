"""Measuring a model on data that it does not learn from."""

import contextlib
import inspect
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from scratchnn.backend import Array, to_cpu, to_device
from scratchnn.layers.base import expect_shape
from scratchnn.layers.recurrent import TimeRecurrent
from scratchnn.layers.walk import walk
from scratchnn.models.base import Model, training
from scratchnn.training.batches import Batch, Examples, Windows
from scratchnn.training.replay import ReplayedModel


def as_inputs(model: Any, x: np.ndarray, t: np.ndarray) -> tuple[Array, Array]:
    """A Model checks its batch and moves it. Any other model is given it on the device."""
    return (x, t) if isinstance(model, Model) else (to_device(x), to_device(t))


def count_targets(model: Any, t: np.ndarray) -> int:
    """How many terms the batch's loss is a mean of."""
    if hasattr(model, "count_targets"):
        return int(model.count_targets(t))
    ignored = [x.ignore_label for x in walk(model) if hasattr(x, "ignore_label")]
    if ignored and t.ndim > 1 and (t.ndim == 3 or t.dtype.kind not in "iu") and t.shape[-1] > 1:
        return int(np.count_nonzero(t.any(axis=-1)))  # one-hot rows, or zeros for padding
    if ignored and t.dtype.kind in "iu":
        return int(np.count_nonzero(t.astype(np.int64) != ignored[0]))
    return t.size


@contextlib.contextmanager
def evaluating(model: Any, keep_caches: bool = False) -> Iterator[None]:
    """No dropout, and a fresh state. The state that training had reached is put back afterwards."""
    reset = getattr(model, "reset_state", lambda: None)
    layers = [x for x in walk(model) if isinstance(x, TimeRecurrent)]
    before = [(layer.state, layer.keep_caches) for layer in layers]
    reset()
    for layer in layers:
        layer.keep_caches = keep_caches
        if layer.stateful:
            layer.reset_state()
    try:
        with training(model, False):
            yield
    finally:
        reset()
        for layer, (state, kept) in zip(layers, before, strict=True):
            layer.state, layer.keep_caches = state if layer.stateful else layer.state, kept


def mean_loss(model: Any, batches: Iterable[Batch]) -> float:
    """The loss per target, in nats."""
    has_flag = "train_flg" in inspect.signature(model.forward).parameters
    options = {"train_flg": False} if has_flag else {}
    total, count = 0.0, 0
    replayed = ReplayedModel(lambda *batch: model.loss(*batch), model)
    with evaluating(model):
        for x, t in batches:
            if replayed.enabled:
                loss = replayed(*model.prepare(x, t))
            else:
                loss = model.forward(*as_inputs(model, x, t), **options)
            targets = count_targets(model, t)
            total += float(loss) * targets
            count += targets
    return total / max(count, 1)


def perplexity(loss: float) -> float:
    """exp(loss): the number of equally likely tokens that would leave the model as unsure."""
    return math.exp(min(loss, 700))  # any more would overflow


def eval_loss(model: Any, x: Array, t: Array, batch_size: int = 256) -> float:
    return mean_loss(model, Examples(x, t, batch_size, shuffle=False))


def eval_perplexity(model: Any, corpus: Array, batch_size: int = 10, time_size: int = 35) -> float:
    """The corpus is cut into `batch_size` equal rows, each read with carried state."""
    corpus = to_cpu(corpus)
    return perplexity(
        mean_loss(model, Windows(corpus[:-1], corpus[1:], batch_size, time_size).once())
    )


def eval_seq2seq(
    model: Any,
    question: Array,
    correct: Array,
    id_to_char: Mapping[int, str],
    verbose: bool = False,
    is_reverse: bool = False,
) -> int:
    """1 if the answer to one (1, S) question is exact, else 0. `correct[0, 0]` is the start id."""
    correct = to_cpu(correct)
    expect_shape("correct", correct, 1, "T")
    start_id, *expected = correct[0].tolist()
    guess = [int(i) for i in model.generate(to_device(question), start_id, len(expected))]
    if verbose:
        asked = to_cpu(question)[0, :: -1 if is_reverse else 1].tolist()
        mark = "O" if guess == expected else "X"
        for label, ids in (("Q", asked), ("T", expected), (mark, guess)):
            print(label, "".join(id_to_char[i] for i in ids))
        print("---")
    return int(guess == expected)
