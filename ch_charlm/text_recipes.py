"""The text chapter's model sizes and training settings."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import scratchnn as nn
from scratchnn.cli.budget import Budget
from scratchnn.cli.cells import find_cell
from scratchnn.models.blocks import LLAMA

MIN_BATCHES = 100  # in an epoch; a short text gets smaller batches

type DropoutPlan = Callable[[Budget, float], tuple[float, float]]


def growing(dropout: float, recurrent: float, after: float = 1.5) -> DropoutPlan:
    """The two kinds of dropout grow by so much each time the number of epochs doubles."""
    return lambda budget, epochs: (
        budget.dropout(epochs, dropout, after),
        budget.dropout(epochs, recurrent),
    )


@dataclass(frozen=True)
class Recipe:
    level: str = "char"
    arch: str = "recurrent"
    cell: str = "lstm"
    layers: int = 1
    heads: int = 4
    kv_heads: int | None = None
    wordvec_size: int = 64
    hidden_size: int = 384
    tie_weights: bool = False
    layer_norm: bool = True
    embedding_scale: float = 1.0
    dropout: float | None = None  # unless set, both follow the plan
    recurrent_dropout: float | None = None
    dropout_plan: DropoutPlan = growing(0.045, 0)
    batch_size: int = 64
    time_size: int = 32
    optimizer: str = "SOAP"  # or AdamW; or SGD, at a rate with no warm-up or decay
    lr: float = 0.01
    weight_decay: float = 0.1
    max_grad: float | None = 1.0
    epochs: int | None = None
    most_epochs: int = 16  # when the user names no length
    slow_down: float = 1.0  # divides the rate after an epoch that is not the best
    first_tokens: int | None = None  # train on these alone

    def count_weights(self, V: int) -> int:
        """Roughly."""
        D, H = self.wordvec_size, self.hidden_size
        if self.arch != "recurrent":
            return 12 * self.layers * H * H + H * V
        return 4 * H * (D + (2 * self.layers - 1) * H) + H * V

    def fitted(self, tokens: int, weights: int, readings: float | None, keep_batch: bool) -> Recipe:
        """Fills in what depends on the amount of text. `readings` are the epochs expected."""
        budget = Budget(tokens, weights)
        epochs = self.epochs or budget.epochs(self.most_epochs)
        dropout, recurrent = self.dropout_plan(budget, readings or epochs)
        if self.dropout is not None:
            dropout, recurrent = self.dropout, min(recurrent, self.dropout / 2)
        rows = tokens if keep_batch else max(tokens // (MIN_BATCHES * self.time_size), 4)
        return replace(
            self,
            epochs=epochs,
            dropout=dropout,
            recurrent_dropout=recurrent
            if self.recurrent_dropout is None
            else self.recurrent_dropout,
            batch_size=min(self.batch_size, rows, tokens),
        )

    def dropouts(self) -> dict[str, Any]:
        return {"dropout_ratio": self.dropout, "recurrent_dropout": self.recurrent_dropout}

    def model_options(self) -> dict[str, Any]:
        return self.dropouts() | {
            "cell": find_cell(self.cell),
            "num_layers": self.layers,
            "tie_weights": self.tie_weights,
            "layer_norm": self.layer_norm,
            "embedding_scale": min(self.embedding_scale, 0.1 if self.tie_weights else 1),
        }

    def transformer_options(self) -> dict[str, Any]:
        options = {"heads": self.heads, "kv_heads": self.kv_heads, "context": self.time_size}
        if self.arch == "llama":
            half = self.heads // 2 if self.heads % 2 == 0 else self.heads
            options |= LLAMA | {"kv_heads": self.kv_heads or half}
        return self.model_options() | options

    def new_optimizer(self) -> nn.Optimizer:
        kinds = {"SOAP": nn.SOAP, "AdamW": nn.AdamW, "SGD": nn.SGD}
        return kinds[self.optimizer](**self.optimizer_options())

    def optimizer_options(self) -> dict[str, float]:
        return {"lr": self.lr} | (
            {} if self.optimizer == "SGD" else {"weight_decay": self.weight_decay}
        )

    def adjust_rate(self, optimizer: nn.Optimizer, epoch: nn.Epoch) -> None:
        optimizer.lr /= 1 if epoch.is_best else self.slow_down

    def fit_options(self) -> dict[str, Any]:
        return {
            "max_epoch": self.epochs,
            "batch_size": self.batch_size,
            "time_size": self.time_size,
            "max_grad": self.max_grad,
            "schedule": None if self.optimizer == "SGD" else nn.linear_schedule(),
        }


# Recurrent dropout is the cheaper kind, and is enough for the first few readings of a text.
_BY_CHAR = Recipe(batch_size=32, time_size=64, dropout_plan=growing(0.22, 0.045, after=10))
_BY_WORD = Recipe(
    level="word",
    wordvec_size=256,
    hidden_size=256,
    tie_weights=True,
    dropout_plan=growing(0.12, 0.03),
)

# The best that we know, by level: for a few minutes, and for a long run on a large text.
RECIPES = {"char": _BY_CHAR, "word": _BY_WORD, "subword": replace(_BY_WORD, level="subword")}
LONG_RECIPES = {
    "char": Recipe(
        layers=2, hidden_size=448, time_size=48, batch_size=48, dropout_plan=growing(0.06, 0)
    ),
    "word": replace(RECIPES["word"], hidden_size=384),
    "subword": replace(RECIPES["subword"], hidden_size=384),
}
TRANSFORMER = Recipe(
    arch="transformer",
    layers=3,
    wordvec_size=128,
    hidden_size=128,
    embedding_scale=0.3,
    batch_size=24,
    time_size=64,
    lr=0.005,
)

FINE_TUNING = Recipe(lr=0.002, dropout_plan=growing(0.12, 0.06), most_epochs=4)
FINE_TUNING_A_TRANSFORMER = replace(TRANSFORMER, lr=0.001, most_epochs=4)
FINE_TUNING_PUBLISHED = replace(
    TRANSFORMER,
    optimizer="AdamW",
    lr=0.00015,
    weight_decay=0.01,
    dropout=0.1,
    batch_size=8,
    epochs=2,
)
LORA = replace(FINE_TUNING_PUBLISHED, lr=0.001, dropout=0)


def has_adapters(writer: nn.Writer) -> bool:
    return "lora_rank" in writer.model.config


def usual_recipe(arch: str | None, level: str, tokens: int, minutes: float | None) -> Recipe:
    if arch in ("transformer", "llama"):
        return replace(TRANSFORMER, arch=arch, level=level, tie_weights=level != "char")
    if level == "char" and tokens < 200_000:  # its batches are small, and few rows are slow
        return replace(_BY_CHAR, batch_size=64, time_size=32)
    return (LONG_RECIPES if (minutes or 0) >= 15 and tokens >= 500_000 else RECIPES)[level]


def for_fine_tuning(start: nn.Writer) -> Recipe:
    if not start.model.context:
        return FINE_TUNING
    published = LORA if has_adapters(start) else FINE_TUNING_PUBLISHED
    recipe = published if start.tokenizer.level == "bytes" else FINE_TUNING_A_TRANSFORMER
    return replace(recipe, time_size=min(recipe.time_size, start.model.context))


# The book's set-ups
_RNNLM = Recipe(
    level="word",
    wordvec_size=100,
    hidden_size=100,
    layer_norm=False,
    embedding_scale=0.01,
    dropout=0,
    batch_size=20,
    time_size=35,
    optimizer="SGD",
    lr=20,
    max_grad=0.25,
    epochs=4,
)

PRESETS = {
    "simplernnlm": replace(
        _RNNLM,
        cell="rnn",
        batch_size=10,
        time_size=5,
        lr=0.1,
        max_grad=None,
        epochs=100,
        first_tokens=1000,
    ),
    "rnnlm": _RNNLM,
    "betterrnnlm": replace(
        _RNNLM, layers=2, hidden_size=650, tie_weights=True, dropout=0.5, epochs=40, slow_down=4
    ),
    "book": _RNNLM,
}
