"""From the translation scripts' options to data, tokenizers and a recipe."""

import argparse
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from translation_recipes import Recipe

from scratchnn.cli import options
from scratchnn.cli.budget import epochs_in
from scratchnn.cli.options import COUNT
from scratchnn.cli.script import number
from scratchnn.datasets.pairs import MAX_TEST, PairReader, split_by_source
from scratchnn.datasets.phrasebook import phrasebook
from scratchnn.datasets.tasks import Splits
from scratchnn.notices import notify
from scratchnn.pipelines.translator import BEAM, LENGTH_PENALTY, MAX_LENGTH, Translator
from scratchnn.text.copying import MARKS
from scratchnn.text.levels import learn_tokenizer
from scratchnn.text.lexicon import Lexicon
from scratchnn.text.readers import Pair
from scratchnn.text.sentences import SourceStyle
from scratchnn.text.tokenizer import Tokenizer
from scratchnn.training.batches import Batches, ByLength, Examples
from scratchnn.training.step import TrainingStep

DATA_HELP = "a table, two line-aligned files, or: tatoeba[:LANGUAGE], small_vocab, multi30k"
SHAPE = (
    *("preset", "arch", "level", "clean", "max_vocab", "max_length", "cell", "layers"),
    *("hidden_size", "wordvec_size", "one_hot", "bidirectional"),
)


def add_reading_options(group: Any) -> None:
    options.add_file_options(group)
    group.add_argument("--swap", action="store_true", help="the second column is the source")


def add_data_options(parser: argparse.ArgumentParser, usual: str) -> Any:
    group = parser.add_argument_group("data")
    group.add_argument("--data", nargs="+", metavar="FILE", help=f"{DATA_HELP} (default: {usual})")
    for name, most in (("valid", "1,000"), ("test", "2,000")):
        text = f"(default: a tenth of the sources, at most {most})"
        group.add_argument(f"--{name}", nargs="+", metavar="FILE", help=text)
    group.add_argument(
        "--test-share",
        type=number(float, 0, 0.8, above=True),
        metavar="N",
        help="test on this share of the sources instead",
    )
    add_reading_options(group)
    return group


def add_search_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--beam", type=COUNT, default=BEAM, help=f"1 is greedy (default: {BEAM})")
    parser.add_argument(
        "--length-penalty",
        type=number(float, 0, 10),
        default=LENGTH_PENALTY,
        metavar="N",
        help=f"higher favours longer translations (default: {LENGTH_PENALTY})",
    )


def starting_model(args: argparse.Namespace) -> Translator | None:
    if args.init is None:
        return None
    given = [name for name in SHAPE if getattr(args, name)]
    return options.model_to_go_on_from(args, Translator, given)


def load_splits(args: argparse.Namespace, clean: str) -> tuple[Splits, SourceStyle]:
    reader = PairReader(args.encoding, args.columns, args.swap, clean)
    if args.data is None:
        notify("data: a synthetic phrasebook, made by a grammar; --data chooses real sentences")
        roles = {"train": reader.sift(phrasebook(), "phrasebook")}
    else:
        roles = reader.read(args.data)
    style = SourceStyle.of(reader.as_written)
    for role in ("valid", "test"):
        if getattr(args, role):
            found = reader.read(getattr(args, role))
            roles[role] = found.get(role, found["train"])
    splits = split_by_source(
        roles, args.seed, args.test_share or 0.1, None if args.test_share else MAX_TEST
    )
    notify(
        "pairs: " + ", ".join(f"{len(part):,} {name}" for name, part in splits._asdict().items())
    )
    return splits, style


class Languages:
    """The tokenizers, learned from the training pairs alone, and the sentences' lengths."""

    def __init__(
        self,
        pairs: list[Pair],
        style: SourceStyle,
        recipe: Recipe,
        max_vocab: int | None = None,
        start: Translator | None = None,
        resumed: Translator | None = None,
    ) -> None:
        """What a model to `start` from knows is added to. What a `resumed` one knows is kept."""
        earlier = resumed or start
        self.start, self.style = start, earlier.style if earlier else style
        pairs = [(self.style.apply(source), target) for source, target in pairs]
        if resumed:
            self.source, self.target, self.lexicon = resumed.source, resumed.target, resumed.lexicon
        else:
            known = start.lexicon if start else None
            self.lexicon = Lexicon.of(pairs, known) if recipe.has_lexicon else None
            self.source, self.target = self._tokenizers(pairs, recipe, max_vocab)

        sample = pairs[:: len(pairs) // 5000 + 1]
        self.lengths = np.array(
            [(len(self.source.split(x)), len(self.target.split(t))) for x, t in sample]
        )
        self.tokens = round(len(pairs) * (self.lengths[:, 1].mean() + 1))
        for side, name in enumerate(("source", "target")):
            lengths, tokenizer = self.lengths[:, side], (self.source, self.target)[side]
            seen = (pair[side] for pair in sample)
            unknown = sum(t not in tokenizer.ids for text in seen for t in tokenizer.split(text))
            shared = " (shared)" if self.source is self.target else ""
            notify(
                f"{name}: {len(tokenizer) + 1:,} tokens{shared}; "
                f"{lengths.mean():.1f} a sentence, and 99% have at most {_most(lengths)}; "
                f"{unknown / lengths.sum():.1%} unknown"
            )

    def _tokenizers(
        self, pairs: list[Pair], recipe: Recipe, max_vocab: int | None
    ) -> tuple[Tokenizer, Tokenizer]:
        texts = list(map("\n".join, zip(*pairs, strict=True)))
        texts = ["\n".join(texts)] if recipe.has_one_embedding else texts
        if self.start:
            learned = [self.start.source.extended(texts[0].replace("\n", " "))]
        else:
            learned = [learn_tokenizer(t, recipe.level, max_vocab, lines=False) for t in texts]
        if self.lexicon:
            learned = [tokenizer.extended(" ".join(MARKS)) for tokenizer in learned]
        return learned[0], learned[-1]

    def width(self, recipe: Recipe) -> int:
        """Of a fixed-width model's output."""
        fitting = self.lengths.max(axis=1) if recipe.arch == "tagger" else self.lengths[:, 1]
        return recipe.max_length or _most(fitting)

    def translator(self, model: Any, recipe: Recipe) -> Translator:
        width = self.width(recipe)
        usual = max(width, _most(self.lengths[:, 0])) if recipe.is_fixed_width else MAX_LENGTH
        limit = width if recipe.arch == "tagger" else recipe.max_length or usual
        return Translator(
            model, self.source, self.target, recipe.clean, limit, self.style, self.lexicon
        )

    def fitted(
        self, recipe: Recipe, pairs: list[Pair], minutes: float | None, build: Callable[..., Any]
    ) -> Recipe:
        """The recipe, with all that depends on the data and the time. `build` is train.py's."""
        V, trying = len(self.target), recipe.fitted(self.tokens, len(self.target))
        if minutes is None or recipe.dropout is not None:
            return trying
        sample = pairs[:: len(pairs) // 5000 + 1]

        def trial() -> tuple[TrainingStep, Batches]:
            model, optimizer = build(trying, self)
            translator = self.translator(model, trying)
            kind = Examples if trying.batch_size else ByLength
            batches = kind(
                *translator.encode(sample), trying.batch_size or trying.batch_tokens or 1
            )
            return TrainingStep(model, optimizer), batches

        return recipe.fitted(self.tokens, V, epochs_in(minutes, trial) * len(sample) / len(pairs))


def _most(lengths: np.ndarray) -> int:
    return int(np.percentile(lengths, 99, method="higher"))


def count_unknown(translator: Translator, pairs: list[Pair]) -> int:
    """The tokens of either side that the model cannot read or write."""
    unknown: Counter[str] = Counter()
    for source, target in pairs:
        translator.source_ids(source, unknown)
        translator.target_ids(target, unknown)
    return unknown.total()


def examples(translator: Translator, pairs: list[Pair], count: int) -> str:
    """The first few sources that fit the model, each with its translation and a reference."""
    references = {x: t for x, t in reversed(pairs[: 20 * count]) if translator.fits(x)}
    sources = list(references)[::-1][:count]
    found = translator.translate(sources, notices=False, cut=False)
    rows = zip(sources, found, strict=True)
    return "\n".join(f"  {x}\n    → {guess}\n    = {references[x]}" for x, guess in rows)
