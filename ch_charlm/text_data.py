"""From the text chapter's options to data, a tokenizer and a recipe."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from text_recipes import PRESETS, RECIPES, Recipe, for_fine_tuning, has_adapters, usual_recipe

from scratchnn.backend import to_device
from scratchnn.cli import options
from scratchnn.cli.budget import epochs_in
from scratchnn.cli.resuming import as_it_began, saved_model
from scratchnn.datasets.catalogue import open_sources
from scratchnn.datasets.corpus import are_lists, as_running_text, read_corpus, split_corpus
from scratchnn.errors import InputError
from scratchnn.models.language import LanguageModel
from scratchnn.models.transformer import TransformerLM
from scratchnn.notices import notify
from scratchnn.pipelines.writer import Writer
from scratchnn.shipped import corpus_path
from scratchnn.text.files import Document
from scratchnn.text.fingerprints import Fingerprints
from scratchnn.text.levels import USUAL_VOCAB, learn_tokenizer
from scratchnn.text.poems import Poems, split_poems
from scratchnn.text.tokenizer import Tokenizer
from scratchnn.training.batches import Batches, Windows
from scratchnn.training.optimizers import Optimizer
from scratchnn.training.step import TrainingStep

RECITED = 0.2  # less than this share may be no more than common phrases
SHAPE = ["level", "preset", "arch", "heads", "kv_heads", "cell", "layers", "tie_weights"]
SHAPE += ["wordvec_size", "hidden_size"]


def open_data(args: argparse.Namespace) -> list[Document]:
    if args.data is None:
        notify("data: the shipped, model-written haiku; --data chooses other text")
    return open_sources(args.data or [corpus_path("haiku.txt")], "text", args.encoding)


class Corpus:
    """The three splits as `ids`, and the tokenizer that was learned from the first."""

    def __init__(
        self, args: argparse.Namespace, documents: list[Document], start: Writer | None = None
    ) -> None:
        def read(sources: Any) -> list[Document]:
            return read_corpus(sources, args.encoding, args.raw, args.columns) if sources else []

        documents = as_running_text(documents, args.raw, args.columns)
        if args.items is None:  # a run that is resumed has its answer on record
            args.items = not args.raw and are_lists(documents)
        train, valid, self.test = split_corpus(
            documents, read(args.valid), read(args.test), args.seed, args.raw, args.items
        )
        self.tokenizer: Tokenizer
        if start is not None:
            most = args.max_vocab or len(start.tokenizer) + USUAL_VOCAB["word"]
            self.tokenizer = start.tokenizer.extended(train, most)
            notify(f"{len(self.tokenizer) - len(start.tokenizer):,} tokens are new to the model")
        else:
            preset = PRESETS.get(args.preset, RECIPES["char"])
            level = args.level or preset.level
            if preset.first_tokens:
                head = learn_tokenizer(train := train[: 100 * preset.first_tokens], level)
                train = "".join(head.spell(head.split(train)[: preset.first_tokens]))
            self.tokenizer = learn_tokenizer(train, level, args.max_vocab)
        if resumed := saved_model(args):
            self.tokenizer = resumed.tokenizer
        self.by_item, self.seen = args.items, Fingerprints.of(train, args.items)
        self.poems = Poems.of(train) if split_poems(train[:100_000]) else None

        self.ids = {}
        for name, text in (("train", train), ("valid", valid), ("test", self.test)):
            self.ids[name], unknown = self.tokenizer.read(text)
            note = f"; {self.tokenizer.describe(unknown)}" if unknown else ""
            notify(f"{name}: {len(self.ids[name]):,} tokens{note}")
            if len(self.ids[name]) < 2:
                raise InputError(f"the {name} split has too few known tokens: give more text")

    def log_shares(self) -> Any:
        """As the output's bias, this lets a model start out knowing how common each token is."""
        ids = self.ids["train"]
        counts = np.bincount(ids[:: len(ids) // 5_000_000 + 1], minlength=len(self.tokenizer)) + 1
        return to_device(np.log(counts / counts.sum()), "float32")

    def shifted(self, name: str) -> tuple[Any, Any]:
        """The inputs, and the targets: the same tokens, one further on."""
        return self.ids[name][:-1], self.ids[name][1:]


def starting_model(args: argparse.Namespace) -> Writer | None:
    """The model of --init. With --lora, it is given adapters."""
    if args.init is None:
        if args.lora:
            raise InputError("--lora adapts a model that is trained already: name one with --init")
        return None
    given = [name for name in SHAPE if getattr(args, name) is not None]
    writer = options.model_to_go_on_from(args, Writer, given)
    if args.lora and not has_adapters(writer):
        if not (isinstance(writer.model, TransformerLM) and writer.tokenizer.level == "bytes"):
            raise InputError("--lora is for published models, such as hf:openai-community/gpt2")
        writer.model.add_lora(args.lora)
    if has_adapters(writer):
        if args.lora not in (None, rank := writer.model.config["lora_rank"]):
            raise InputError(f"this model's adapters have rank {rank}: leave out --lora")
        if args.dropout:
            raise InputError("LoRA trains without dropout: leave out --dropout")
    return writer


def choose_recipe(
    args: argparse.Namespace,
    corpus: Corpus,
    build: Callable[[Recipe], tuple[LanguageModel, Optimizer]],
    start: Writer | None = None,
) -> Recipe:
    """`build` makes a model and its optimizer, for timing a few steps."""
    tokens = len(corpus.ids["train"]) - 1
    if args.preset and args.arch not in (None, "recurrent"):
        raise InputError("the presets are the book's recurrent models: leave out --arch")
    if args.preset:
        recipe = PRESETS[args.preset]
    else:
        recipe = (
            for_fine_tuning(start)
            if start
            else usual_recipe(args.arch, args.level or "char", tokens, args.minutes)
        )
    recipe = options.with_options(recipe, args)
    if recipe.tie_weights:  # one size sets both
        size = args.hidden_size or args.wordvec_size or recipe.hidden_size
        if (args.wordvec_size or size) != size:
            raise InputError("tied weights need one size for both: add --no-tie-weights")
        recipe = replace(recipe, wordvec_size=size, hidden_size=size)
    weights = start.model.count_params() if start else recipe.count_weights(len(corpus.tokenizer))
    keep_batch = bool(args.batch_size or args.preset)
    trying = recipe.fitted(tokens, weights, None, keep_batch)
    if args.resume or args.minutes is None or recipe.dropout is not None:
        return as_it_began(trying, args)

    def trial() -> tuple[TrainingStep, Batches]:
        step = TrainingStep(*build(trying))
        return step, Windows(*corpus.shifted("train"), trying.batch_size, trying.time_size)

    readings = epochs_in(args.minutes, trial)
    notify(f"this machine should do about {readings:.3g} epochs in that time")
    return recipe.fitted(tokens, weights, readings, keep_batch)


def report_copies(writer: Writer, samples: list[str]) -> None:
    if writer.seen and writer.by_item:
        copies = writer.seen.count_copies(samples)
        notify(f"{copies:,} of {len(samples):,} are copies of the training data")
    elif writer.seen and (share := writer.seen.share_recited(samples)) >= RECITED:
        notify(f"about {share:.0%} of this is recited from the training text, word for word")
