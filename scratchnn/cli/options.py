"""Options that more than one chapter has."""

import argparse
import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from scratchnn.cli import cells
from scratchnn.cli.script import number
from scratchnn.errors import InputError
from scratchnn.notices import notify
from scratchnn.pipelines.model_file import FILE_NAME, load
from scratchnn.pipelines.solver import Solver
from scratchnn.pipelines.translator import Translator
from scratchnn.pipelines.writer import Writer
from scratchnn.pretrained import SHIPPED
from scratchnn.published.files import is_published

COUNT, POSITIVE, SHARE = number(int, 1), number(float, 0, above=True), number(float, 0, 1)
CHAPTERS = {Solver: "arith", Writer: "charlm", Translator: "translate"}
MEANINGS = {  # of a recipe's fields; then the default of one that a recipe leaves open
    "arch": ["the kind of model"],
    "cell": [cells.HELP],
    "layers": ["layers or blocks, one above another"],
    "heads": ["of a Transformer's attention"],
    "kv_heads": ["the heads of keys and values", "as many as --heads; with --arch llama, half"],
    "wordvec_size": ["the width of a token's embedding, D"],
    "hidden_size": ["the width of the state, H"],
    "batch_size": ["rows in a batch"],
    "batch_tokens": ["tokens in a batch of sentences of like length", "2,000, or fewer"],
    "time_size": ["steps in a batch: how far back the gradient reaches"],
    "dropout": ["the share of units dropped", "more, the more often the data is read"],
    "recurrent_dropout": [
        "the same, on the way from step to step",
        "likewise; with --dropout, at most half of it",
    ],
    "lr": ["the learning rate"],
    "weight_decay": ["how fast the weights shrink"],
    "method": ["how the vectors are found"],
    "window": ["the neighbours that count, on each side of a word"],
    "max_vocab": ["keep only this many of the commonest words"],
    "level": ["what a token is"],
    "clean": ["lower drops case and punctuation; plain also digits and accents"],
    "max_length": ["tokens in a sentence", "100; a fixed width fits 99%% of the data"],
}


def add_file_options(group: Any) -> None:
    group.add_argument("--encoding", default="utf-8", help="of your files (default: utf-8)")
    group.add_argument(
        "--columns",
        type=lambda text: [name.strip() for name in text.split(",")],
        nargs="+",
        action=_Flattened,
        metavar="C",
        help="a table's columns to read, by name or by number from 1",
    )


class _Flattened(argparse.Action):
    """`--columns a,b` and `--columns a b` are the same."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option: Any = None) -> None:
        setattr(namespace, self.dest, [name for names in values for name in names])


def add_recipe_options(group: Any, usual: Any, kinds: Mapping[str, Any]) -> None:
    """An option for each of those fields of a recipe. One that is not given stays None."""
    for name, kind in kinds.items():
        flag, default = f"--{name.replace('_', '-')}", getattr(usual, name)
        meaning, *when_unset = MEANINGS[name]
        shown = f"{meaning} (default: {when_unset[0] if default is None else default})"
        if isinstance(kind, list):
            group.add_argument(flag, choices=kind, help=shown)
        else:
            group.add_argument(
                flag, type=kind, metavar="CELL" if name == "cell" else "N", help=shown
            )


def add_run_options(parser: argparse.ArgumentParser, job: str, usual_length: str) -> None:
    parser.set_defaults(job=job)
    group = parser.add_argument_group("the run")
    length = group.add_mutually_exclusive_group()
    length.add_argument("--epochs", type=COUNT, metavar="N", help=f"(default: {usual_length})")
    length.add_argument("--minutes", type=POSITIVE, metavar="N", help="train for this long instead")
    group.add_argument("--out", metavar="DIR", help="(default: a new folder under runs/)")
    group.add_argument("--resume", metavar="DIR", help="go on with a run that was stopped")
    group.add_argument(
        "--checkpoint-seconds", type=number(float, 0), default=60, metavar="N", help="(default: 60)"
    )


def with_options[Recipe](recipe: Recipe, args: argparse.Namespace) -> Recipe:
    """The recipe, with whichever of its fields the user gave."""
    settings: Any = recipe
    given = {k: v for k, v in vars(args).items() if k in vars(settings) and v is not None}
    return dataclasses.replace(settings, **given)


def add_model_option(parser: argparse.ArgumentParser, shipped: str) -> None:
    parser.set_defaults(shipped=shipped, device="cpu")  # it is done before a GPU would have started
    is_a_writer = shipped in ("stories", "prose", "haiku")
    published = "; or a published model, as hf:NAME or a folder" if is_a_writer else ""
    parser.add_argument(
        "--model",
        metavar="PATH",
        help=f"a model file or a run's folder{published} (default: the shipped {shipped} model)",
    )
    parser.add_argument(
        "--cell",
        type=cells.cell_option,
        metavar="FILE.py:CLASS",
        help="your own time layer, if the model was trained with one",
    )


def chosen_model[Wanted](args: argparse.Namespace, kind: type[Wanted]) -> Wanted:
    if args.model is None:
        notify(f"model: the shipped {args.shipped} model; --model chooses another")
    return open_model(
        SHIPPED[args.shipped] if args.model is None else args.model, kind, cells.own_classes(args)
    )


def model_to_go_on_from[Wanted](
    args: argparse.Namespace, kind: type[Wanted], shape_options: list[str]
) -> Wanted:
    """For --init. `shape_options` are those given that would change the model's shape."""
    classes = cells.own_classes(args)  # a model with a cell of your own needs --cell to be opened
    if shape_options := [name for name in shape_options if not (name == "cell" and classes)]:
        flag = shape_options[0].replace("_", "-")
        raise InputError(f"--init keeps its model's shape: leave out --{flag}")
    loaded: Any = open_model(args.init, kind, classes)
    if classes and loaded.model.config.get("cell") not in classes:
        raise InputError("--init keeps its model's shape: leave out --cell")
    return loaded


def open_model[Wanted](
    path: str | Path, kind: type[Wanted], classes: Sequence[type] = ()
) -> Wanted:
    """`path` may also be a shipped model's name."""
    is_there = is_published(path) or Path(path).is_file() or (Path(path) / FILE_NAME).is_file()
    loaded = load(path if is_there else SHIPPED.get(str(path), path), classes=classes)
    if isinstance(loaded, kind):
        return loaded
    if type(loaded) in CHAPTERS:
        raise InputError(
            f"{path} is a model of another chapter: scratchnn {CHAPTERS[type(loaded)]}"
        )
    raise InputError(f"{path} holds no vocabulary: save it as a {kind.__name__}")
