"""The translation chapter's models, their sizes and their training settings."""

from dataclasses import dataclass, replace
from typing import Any

import scratchnn as nn
from scratchnn.cli.budget import Budget
from scratchnn.cli.cells import find_cell

ARCHITECTURES = ["attention", "transformer", "peeky", "seq2seq", "repeat", "tagger"]
BATCH_TOKENS = 2000
MIN_BATCHES = 100  # in an epoch; little data gets smaller batches
MAX_USUAL_TOKENS = 500_000  # by default, epochs are added only up to this many tokens in all


@dataclass(frozen=True)
class Recipe:
    arch: str = "attention"
    level: str = "subword"
    clean: str = "none"
    cell: str = "lstm"
    layers: int = 1
    wordvec_size: int | None = 256  # None reads one-hot vectors
    hidden_size: int = 256  # of both directions together
    decoder_size: int | None = None  # of the repeat-vector model
    bidirectional: bool | None = None  # unless set, only the attention model is
    max_length: int | None = None  # 100; or for a fixed width, what fits 99% of the sentences
    dropout: float | None = None  # by how often the model will read the data
    batch_tokens: int | None = None  # BATCH_TOKENS, or fewer for little data
    batch_size: int | None = None  # in pairs, with no sorting by length, in place of batch_tokens
    optimizer: str = "SOAP"  # or Adam, at a constant rate and with no clipping
    lr: float = 0.008
    weight_decay: float = 0.1
    epochs: int | None = None
    lexicon: bool | None = None  # unless set, a model has one where it can use one
    as_in_keras: bool = False  # its kind of dropout, and no normalisation or label smoothing

    @property
    def has_one_embedding(self) -> bool:
        """For both languages, and for the output."""
        return self.arch in ("attention", "transformer")

    @property
    def is_fixed_width(self) -> bool:
        return self.arch in ("repeat", "tagger")

    @property
    def has_lexicon(self) -> bool:
        usual = self.clean == "none" and not self.is_fixed_width
        return usual if self.lexicon is None else self.lexicon

    def fitted(self, tokens: int, V: int, readings: float | None = None) -> Recipe:
        """Fills in what depends on the amount of data. `readings` are the epochs expected."""
        budget = Budget(tokens, self.hidden_size * (V + 24 * self.hidden_size))
        epochs = self.epochs or max(min(budget.epochs(), round(MAX_USUAL_TOKENS / tokens)), 4)
        dropout = (
            budget.dropout(readings or epochs, growth=0.06)
            if self.dropout is None
            else self.dropout
        )
        batch_tokens = self.batch_tokens or min(BATCH_TOKENS, max(tokens // MIN_BATCHES, 200))
        return replace(self, epochs=epochs, dropout=dropout, batch_tokens=batch_tokens)

    def model_options(self) -> dict[str, Any]:
        options: dict[str, Any] = {
            "cell": find_cell(self.cell),
            "num_layers": self.layers,
            "dropout_ratio": self.dropout,
        }
        if self.arch != "transformer":
            options["bidirectional"] = (
                self.arch == "attention" if self.bidirectional is None else self.bidirectional
            )
        if self.as_in_keras:
            options |= {"recurrent_dropout": self.dropout, "variational": True}
            options |= {"output_dropout": 0, "embedding_scale": 0.03}
        else:
            options |= {"layer_norm": True, "label_smoothing": 0.1, "embedding_scale": 0.1}
        return options

    def optimizer_options(self) -> dict[str, float]:
        return {"lr": self.lr} | (
            {} if self.optimizer == "Adam" else {"weight_decay": self.weight_decay}
        )

    def fit_options(self) -> dict[str, Any]:
        batches = {"batch_size": self.batch_size} if self.batch_size else {}
        tuned = {"max_grad": 1.0, "schedule": nn.linear_schedule()}
        return {
            "max_epoch": self.epochs,
            **(batches or {"batch_tokens": self.batch_tokens}),
            **({} if self.optimizer == "Adam" else tuned),
        }


def for_fine_tuning(start: nn.Translator) -> Recipe:
    """Small steps, so that a few hundred pairs do not wipe out what the model knew."""
    arch = {nn.ResidualSeq2seq: "attention", nn.TransformerSeq2seq: "transformer"}
    if type(start.model) not in arch or start.source is not start.target:
        raise nn.InputError("--init needs a model of --arch attention or transformer")
    return Recipe(
        arch=arch[type(start.model)],
        level=start.source.level,
        clean=start.clean,
        hidden_size=start.model.config["hidden_size"],
        max_length=start.max_length,
        lexicon=start.lexicon is not None,
        dropout=0.2,
        lr=0.0005,
        epochs=6,
    )


TRANSFORMER = Recipe(arch="transformer", layers=2, hidden_size=128, lr=0.004)

BIGRU = Recipe(
    arch="repeat",
    level="word",
    clean="lower",
    cell="gru",
    wordvec_size=345,
    hidden_size=512,
    decoder_size=256,
    bidirectional=True,
    max_length=21,
    dropout=0.25,
    batch_size=1024,
    lr=0.001,
    epochs=40,
    optimizer="Adam",
    as_in_keras=True,
)
PRESETS = {"bigru": BIGRU}

_TAGGER = replace(BIGRU, arch="tagger", bidirectional=False, dropout=0)

# The published comparison on small_vocab, and each row's accuracy per token, padding counted.
COMPARISON = {
    "tagger, GRU 100": (replace(_TAGGER, hidden_size=100, wordvec_size=None), 65.10),
    "tagger, GRU 256": (replace(_TAGGER, hidden_size=256, wordvec_size=None), 68.30),
    "tagger, embedding, GRU 100": (replace(_TAGGER, hidden_size=100), 84.01),
    "tagger, embedding, GRU 256": (replace(_TAGGER, hidden_size=256), 92.06),
    "bigru, no dropout": (replace(BIGRU, dropout=0), 83.65),
    "bigru, dropout 40%": (replace(BIGRU, dropout=0.4), 82.17),
    "bigru, dropout 25%": (BIGRU, 86.54),
}
PUBLISHED_EXAMPLES = 10 * 110_288  # ten epochs of four fifths of the whole corpus
