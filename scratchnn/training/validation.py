"""Following the validation scores, to keep the best weights and to notice overfitting."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from scratchnn.backend import Array, to_device
from scratchnn.errors import InputError
from scratchnn.layers.tied import distinct
from scratchnn.training.options import Epoch

LOWER = {"loss", "perplexity", "ppl", "error", "mse", "rmse", "mae", "wer", "cer"}
HIGHER = {"accuracy", "acc", "match", "bleu", "chrf", "f1", "precision", "recall", "auc"}


def is_lower_better(monitor: str) -> bool:
    words = set(re.findall("[a-z0-9]+", monitor.lower()))
    if bool(words & LOWER) == bool(words & HIGHER):
        raise InputError(f"say which way {monitor!r} improves: pass lower_is_better=True or False")
    return bool(words & LOWER)


def overfitting_notice(history: Sequence[Epoch]) -> str:
    """Return a notice if the losses show overfitting, or else an empty string."""
    epochs = [epoch for epoch in history if "loss" in epoch.valid]
    if len(epochs) < 2:
        return ""
    last, best = epochs[-1], min(epochs, key=lambda epoch: epoch.valid["loss"])
    has_risen = last.valid["loss"] > 1.05 * best.valid["loss"] + 0.01 and last.loss < best.loss
    if not (has_risen or last.valid["loss"] > 1.5 * last.loss + 0.2):
        return ""
    return (
        f"the model has begun to overfit: its loss is {last.loss:.3g} in training "
        f"but {last.valid['loss']:.3g} on validation, where the lowest was "
        f"{best.valid['loss']:.3g}, at epoch {best.number}. More data or more dropout would help"
    )


class BestWeights:
    """The weights of the epoch with the best `monitor` score. The lower loss breaks a tie."""

    def __init__(self, params: Sequence[Array], monitor: str, lower: bool | None) -> None:
        self.params, self.monitor = distinct(params), monitor
        self.sign = 1 if (is_lower_better(monitor) if lower is None else lower) else -1
        self.copies: list[Array] = []
        self.rank = (float("inf"), float("inf"))
        self.epochs_since = 0

    def consider(self, scores: Mapping[str, float]) -> bool:
        if self.monitor not in scores:
            raise InputError(f"cannot monitor {self.monitor!r}: validation gives {list(scores)}")
        rank = (self.sign * scores[self.monitor], scores.get("loss", 0.0))
        self.epochs_since += 1
        if rank < self.rank:
            self.rank, self.epochs_since = rank, 0
            self.copies.clear()  # free the old copies first, to save memory
            self.copies += [param.copy() for param in self.params]
        return self.epochs_since == 0

    def saved(self) -> tuple[Any, list[Array]]:
        """Return the numbers and the arrays that a checkpoint has to hold."""
        return [self.rank, self.epochs_since], self.copies

    def restore(self, numbers: Any, arrays: list[Array]) -> None:
        self.rank, self.epochs_since = tuple(numbers[0]), numbers[1]
        self.copies = [to_device(array) for array in arrays]

    def put_back(self) -> None:
        for param, best in zip(self.params, self.copies, strict=False):
            param[...] = best
