"""Following the validation scores: keeping the best weights, and knowing when to give up."""

from collections.abc import Mapping, Sequence

from scratchnn.backend import Array
from scratchnn.errors import InputError
from scratchnn.layers.tied import distinct

LOWER_IS_BETTER = ("loss", "perplexity", "error")  # endings of names; others are better higher


class BestWeights:
    """The weights of the epoch with the best `monitor` score. The lower loss breaks a tie."""

    def __init__(self, params: Sequence[Array], monitor: str) -> None:
        self.params, self.monitor = distinct(params), monitor
        self.copies: list[Array] = []
        self.rank = (float("inf"), float("inf"))
        self.epochs_since = 0

    def consider(self, scores: Mapping[str, float]) -> bool:
        if self.monitor not in scores:
            raise InputError(f"cannot monitor {self.monitor!r}: validation gives {list(scores)}")
        sign = 1 if self.monitor.endswith(LOWER_IS_BETTER) else -1
        rank = (sign * scores[self.monitor], scores.get("loss", 0.0))
        self.epochs_since += 1
        if rank < self.rank:
            self.rank, self.epochs_since = rank, 0
            self.copies = [param.copy() for param in self.params]
        return self.epochs_since == 0

    def restore(self) -> None:
        for param, best in zip(self.params, self.copies, strict=False):
            param[...] = best
