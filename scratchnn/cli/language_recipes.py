"""The text chapter's model sizes and training settings."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scratchnn.backend import to_device
from scratchnn.cli.budget import ONSET, Budget
from scratchnn.models.language import Rnnlm
from scratchnn.training.optimizers import SGD, Optimizer
from scratchnn.training.options import Epoch
from scratchnn.training.schedules import linear_schedule
from scratchnn.training.soap import SOAP

MIN_BATCHES = 100  # in an epoch; a short text gets smaller batches


@dataclass(frozen=True)
class Recipe:
    level: str = "char"
    cell: str = "lstm"
    layers: int = 1
    wordvec_size: int = 64
    hidden_size: int = 384
    tie_weights: bool = False
    embedding_scale: float = 1.0
    dropout: float | None = None  # by how often the model will read the text: see `fitted`
    dropout_growth: float = 0.045
    dropout_onset: float = ONSET
    recurrent_dropout: float | None = None  # unless set, this share of the dropout:
    recurrent_share: float = 0.0
    recurrent_growth: float = 0.0  # or, if neither dropout is set, it grows at a rate of its own
    batch_size: int = 64
    time_size: int = 32
    lr: float = 0.01
    weight_decay: float = 0.1
    max_grad: float | None = 1.0
    epochs: int | None = None
    most_epochs: int = 16  # when the user names no length
    published: bool = False  # plain SGD, and no layer normalisation
    slow_down: float = 1.0  # divides the rate after an epoch that is not the best
    first_tokens: int | None = None  # train on these alone

    def count_weights(self, V: int) -> int:
        """Roughly."""
        D, H = self.wordvec_size, self.hidden_size
        return 4 * H * (D + (2 * self.layers - 1) * H) + H * V

    def fitted(
        self, tokens: int, weights: int, readings: float | None, keep_batch: bool
    ) -> "Recipe":
        """Fills in what depends on the amount of text. `readings` are the epochs expected."""
        budget = Budget(tokens, weights)
        epochs = self.epochs or budget.epochs(self.most_epochs)
        dropout = budget.dropout(readings or epochs, self.dropout_growth, self.dropout_onset)
        recurrent = self.recurrent_dropout
        if self.recurrent_growth and recurrent is None and self.dropout is None:
            recurrent = budget.dropout(readings or epochs, self.recurrent_growth)
        rows = tokens if keep_batch else max(tokens // (MIN_BATCHES * self.time_size), 4)
        return replace(
            self,
            epochs=epochs,
            dropout=dropout if self.dropout is None else self.dropout,
            recurrent_dropout=recurrent,
            batch_size=min(self.batch_size, rows, tokens),
        )

    def regularisation(self) -> dict[str, Any]:
        usual = self.recurrent_share * (self.dropout or 0)
        recurrent = usual if self.recurrent_dropout is None else self.recurrent_dropout
        return {"dropout_ratio": self.dropout, "recurrent_dropout": recurrent}

    def new_model(self, V: int, ids: np.ndarray) -> Rnnlm:
        model = Rnnlm(
            V,
            self.wordvec_size,
            self.hidden_size,
            cell=self.cell,
            num_layers=self.layers,
            tie_weights=self.tie_weights,
            layer_norm=not self.published,
            embedding_scale=min(self.embedding_scale, 0.1 if self.tie_weights else 1),
            **self.regularisation(),
        )
        if not self.published:  # start out knowing how common each token is
            counts = np.bincount(ids[:: len(ids) // 5_000_000 + 1], minlength=V) + 1
            bias = model.output.affine.params[1]
            bias[...] = to_device(np.log(counts / counts.sum()), bias.dtype)
        return model

    def optimizer(self) -> Optimizer:
        return SGD(self.lr) if self.published else SOAP(self.lr, weight_decay=self.weight_decay)

    def adjust_rate(self, optimizer: Optimizer, epoch: Epoch) -> None:
        optimizer.lr /= 1 if epoch.is_best else self.slow_down

    def fit_options(self) -> dict[str, Any]:
        return {
            "max_epoch": self.epochs,
            "batch_size": self.batch_size,
            "time_size": self.time_size,
            "max_grad": self.max_grad,
            "schedule": None if self.published else linear_schedule(),
        }


# Recurrent dropout is the cheaper kind, and is enough for the first few readings of a text.
_BY_CHAR = Recipe(
    batch_size=32, time_size=64, dropout_growth=0.22, dropout_onset=10, recurrent_growth=0.045
)
_BY_WORD = Recipe(
    level="word",
    wordvec_size=256,
    hidden_size=256,
    tie_weights=True,
    dropout_growth=0.12,
    recurrent_share=0.25,
)

# The best that we know, by level: for a few minutes, and for a long run on a large text.
RECIPES = {"char": _BY_CHAR, "word": _BY_WORD, "subword": replace(_BY_WORD, level="subword")}
LONG_RECIPES = {
    "char": Recipe(layers=2, hidden_size=448, time_size=48, batch_size=48, dropout_growth=0.06),
    "word": replace(RECIPES["word"], hidden_size=384),
    "subword": replace(RECIPES["subword"], hidden_size=384),
}
FINE_TUNING = Recipe(lr=0.002, dropout_growth=0.12, recurrent_share=0.5, most_epochs=4)


def usual_recipe(level: str, tokens: int, minutes: float | None) -> Recipe:
    if level == "char" and tokens < 200_000:  # its batches are small, and few rows are slow
        return replace(_BY_CHAR, batch_size=64, time_size=32)
    return (LONG_RECIPES if (minutes or 0) >= 15 and tokens >= 500_000 else RECIPES)[level]


_RNNLM = Recipe(
    level="word",
    wordvec_size=100,
    hidden_size=100,
    embedding_scale=0.01,
    dropout=0,
    batch_size=20,
    time_size=35,
    lr=20,
    max_grad=0.25,
    epochs=4,
    published=True,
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
