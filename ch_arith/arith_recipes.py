"""The arithmetic chapter's model sizes and training settings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from scratchnn import linear_schedule


@dataclass(frozen=True)
class Recipe:
    wordvec_size: int = 16
    hidden_size: int = 128
    layers: int = 1
    layer_norm: bool = False  # before the output layer
    embedding_scale: float = 1.0
    batch_size: int = 128
    lr: float = 0.02
    weight_decay: float = 0.1
    max_grad: float | None = 1.0
    epochs: int = 4
    examples: int | None = None  # to generate, if not the task's usual number
    patience: int | None = None
    optimizer: str = "AdamW"  # or SOAP; or Adam, which has no weight decay
    constant_lr: bool = False  # or else it warms up, and falls to zero by the end
    repeats: Sequence[int] = ()  # how often an epoch shows a question of 1, 2, 3, … characters
    question_padding: str | None = None  # "0" pads on the left, so each digit keeps its place

    def one_epoch(self, pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
        repeats = dict(enumerate(self.repeats, 1))
        return [pair for pair in pairs for _ in range(repeats.get(len(pair[0]), 1))]

    def optimizer_options(self) -> dict[str, float]:
        decay = {"beta2": 0.99, "weight_decay": self.weight_decay}
        return {"lr": self.lr} | ({} if self.optimizer == "Adam" else decay)

    def fit_options(self) -> dict[str, Any]:
        return {
            "max_epoch": self.epochs,
            "batch_size": self.batch_size,
            "max_grad": self.max_grad,
            "patience": self.patience,
            "schedule": None if self.constant_lr else linear_schedule(),
            "monitor": "exact_match",
        }


# The best that we know, by task. Short questions are scarce, so some tasks repeat them.
RECIPES = {
    "add": Recipe(
        hidden_size=80,
        lr=0.04,
        epochs=3,
        optimizer="SOAP",
        repeats=(1, 1, 10, 2),
    ),
    "addsub": Recipe(lr=0.003, epochs=30),
    "sqrt": Recipe(  # a deep, narrow model finds a method sooner than it can memorise the answers
        hidden_size=48,
        layers=3,
        layer_norm=True,
        batch_size=256,
        lr=0.04,
        epochs=22,
        optimizer="SOAP",
        repeats=(4, 4, 4, 4),
        question_padding="0",
    ),
    "sqrt-work": Recipe(
        hidden_size=192,
        batch_size=64,
        lr=0.01,
        weight_decay=0.18,
        epochs=20,
        repeats=(4, 4, 4, 2),
    ),
    "date": Recipe(lr=0.01, epochs=2),
}

FOR_A_FILE = Recipe(optimizer="SOAP", lr=0.02, epochs=3)
FOR_SHORT_LINES = replace(FOR_A_FILE, hidden_size=80, lr=0.03, epochs=4)  # of at most 16 characters
FOR_A_TRANSFORMER: dict[str, Any] = {
    "hidden_size": 64,
    "layers": 2,
    "optimizer": "SOAP",
    "lr": 0.005,
    "embedding_scale": 0.3,
}

_BOOK = Recipe(
    embedding_scale=0.01, lr=0.001, max_grad=5.0, epochs=25, optimizer="Adam", constant_lr=True
)

PRESETS = {
    "book": {
        "add": _BOOK,
        "sqrt": replace(_BOOK, hidden_size=192),
        "date": replace(_BOOK, hidden_size=256, epochs=10),
    },
    "tutorial": {
        "addsub": replace(
            _BOOK, batch_size=256, max_grad=None, epochs=100, examples=10_000, patience=5
        )
    },
}
