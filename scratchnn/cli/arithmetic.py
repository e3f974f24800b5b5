"""From the arithmetic scripts' options to data, a recipe and a Solver."""

import argparse
import dataclasses
import math
from pathlib import Path
from typing import Any

from scratchnn.cli.recipes import PRESETS, RECIPES, Recipe
from scratchnn.cli.script import number
from scratchnn.datasets.tasks import TASKS, Splits, split_pairs
from scratchnn.errors import InputError
from scratchnn.models.architecture import CELLS
from scratchnn.text.readers import read_questions
from scratchnn.training.progress import notify

MIN_STEPS = 1500  # by default, small data gets more epochs (up to 100), to make this many steps


def add_training_options(parser: argparse.ArgumentParser) -> None:
    count, positive = number(int, 1), number(float, 0, above=True)

    data = parser.add_argument_group("data")
    source = data.add_mutually_exclusive_group()
    source.add_argument(
        "--task", choices=["add", "addsub", "sqrt", "date"], help="generated data (default: add)"
    )
    source.add_argument("--data", metavar="FILE", help="your own question_answer lines")
    data.add_argument("--encoding", default="utf-8", help="of that file (default: utf-8)")
    data.add_argument("--examples", type=count, help="to generate (default: 50,000; addsub 20,000)")
    data.add_argument("--show-work", action="store_true", help="sqrt: write the working first")

    usual = Recipe()
    group = parser.add_argument_group(
        "training", "Defaults are for add; other tasks have their own."
    )
    group.add_argument("--preset", choices=list(PRESETS), help="a published set-up in their place")
    group.add_argument("--cell", choices=list(CELLS), default="lstm", help="(default: lstm)")
    group.add_argument("--layers", type=count, default=1, help="(default: 1)")
    for flag, kind in [
        ("--wordvec-size", count),
        ("--hidden-size", count),
        ("--batch-size", count),
        ("--lr", positive),
    ]:
        default = getattr(usual, flag[2:].replace("-", "_"))
        group.add_argument(flag, type=kind, metavar="N", help=f"(default: {default})")
    length = group.add_mutually_exclusive_group()
    length.add_argument("--epochs", type=count, metavar="N", help=f"(default: {usual.epochs})")
    length.add_argument("--minutes", type=positive, metavar="N", help="train for this long instead")
    group.add_argument("--out", metavar="DIR", help="(default: a new folder under runs/)")


def prepare(args: argparse.Namespace) -> tuple[str | None, Splits, Recipe]:
    """The task's name (None for a file), the data, and the recipe with the user's changes."""
    task = None if args.data is not None else args.task or "add"
    if args.show_work:
        if task != "sqrt":
            raise InputError("--show-work goes with --task sqrt")
        task = "sqrt-work"
    if task is None and args.examples:
        raise InputError("--examples is for generated data; --data uses the whole file")

    recipes = PRESETS[args.preset] if args.preset else RECIPES
    if task is not None and task not in recipes:
        raise InputError(f"--preset {args.preset} is for these tasks only: {', '.join(recipes)}")
    for_a_file = next(iter(recipes.values())) if args.preset else Recipe()
    recipe = recipes[task] if task else for_a_file
    names = {field.name for field in dataclasses.fields(recipe)}
    changes: dict[str, Any] = {k: v for k, v in vars(args).items() if k in names and v is not None}
    recipe = dataclasses.replace(recipe, **changes)

    if task is None:
        if not Path(args.data).exists():
            raise InputError(f"{args.data}: No such file. --task generates data without one")
        pairs = [(q.strip(), a.strip()) for q, a in read_questions(args.data, args.encoding)]
    else:
        pairs = TASKS[task].pairs(recipe.examples, args.seed)
    splits = split_pairs(pairs, args.seed)
    sizes = ", ".join(f"{len(part):,} {name}" for name, part in splits._asdict().items())
    notify(f"data: {task or args.data}: {sizes}")

    if (task is None or args.examples) and not args.epochs and not args.preset:
        needed = math.ceil(MIN_STEPS / math.ceil(len(splits.train) / recipe.batch_size))
        recipe = dataclasses.replace(recipe, epochs=max(recipe.epochs, min(needed, 100)))
    return task, splits, recipe
