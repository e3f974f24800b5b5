"""Measuring a model on data that it does not learn from."""

from collections.abc import Iterable, Mapping
from typing import Any

from scratchnn.backend import Array, to_cpu, to_device
from scratchnn.layers.book_style import has_parameter
from scratchnn.layers.cross_entropy import perplexity
from scratchnn.layers.shapes import expect_shape
from scratchnn.models.base import Model, as_inputs, count_targets
from scratchnn.models.inference import scorer
from scratchnn.training.batches import Batch, Examples, Windows


def mean_loss(model: Any, batches: Iterable[Batch]) -> float:
    """Return the loss per target, without dropout. A stateful model starts from a fresh state."""
    score, total, count = scorer(model, _loss), 0.0, 0
    for x, t in batches:
        batch = model.check(x, t) if isinstance(model, Model) else (x, t)
        loss = score(*as_inputs(model, *batch))
        targets = count_targets(model, t)
        total, count = total + float(loss) * targets, count + targets
    return total / max(count, 1)


def _loss(model: Any, x: Array, t: Array) -> Array:
    has_flag = has_parameter(model.forward, "train_flg")  # the book switches dropout off with it
    return model.forward(x, t, **({"train_flg": False} if has_flag else {}))


def eval_loss(model: Any, x: Array, t: Array, batch_size: int = 256) -> float:
    return mean_loss(model, Examples(x, t, batch_size, shuffle=False))


def eval_perplexity(model: Any, corpus: Array, batch_size: int = 10, time_size: int = 35) -> float:
    """The corpus is cut into `batch_size` equal rows, and the state is carried along each row."""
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
    """Return 1 if one question is answered exactly, or else 0. `correct[0, 0]` is the start id."""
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
