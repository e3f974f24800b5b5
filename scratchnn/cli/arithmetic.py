"""From the arithmetic scripts' options to data, a recipe and a Solver."""

import argparse
import dataclasses
import math
from pathlib import Path

from scratchnn.cli import options
from scratchnn.cli.arithmetic_recipes import PRESETS, RECIPES, Recipe
from scratchnn.cli.options import COUNT, POSITIVE
from scratchnn.cli.resuming import as_it_began
from scratchnn.datasets.pairs import split_by_source
from scratchnn.datasets.roles import by_role
from scratchnn.datasets.tasks import TASKS, Splits
from scratchnn.errors import InputError
from scratchnn.models.architecture import CELLS
from scratchnn.notices import notify
from scratchnn.text.files import read_documents
from scratchnn.text.readers import questions_in

MIN_STEPS = 1500  # by default, small data gets more epochs (up to 100), to make this many steps


def add_training_options(parser: argparse.ArgumentParser, job: str) -> None:
    data = parser.add_argument_group("data")
    source = data.add_mutually_exclusive_group()
    source.add_argument(
        "--task", choices=["add", "addsub", "sqrt", "date"], help="generated data (default: add)"
    )
    source.add_argument("--data", metavar="FILE", help="your own question_answer lines")
    for name in ("valid", "test"):
        data.add_argument(f"--{name}", metavar="FILE", help="(default: a tenth of the questions)")
    options.add_file_options(data)
    data.add_argument("--examples", type=COUNT, help="to generate (default: 50,000; addsub 20,000)")
    data.add_argument("--show-work", action="store_true", help="sqrt: write the working first")

    usual = RECIPES["add"]
    group = parser.add_argument_group(
        "training", "Defaults are for add; other tasks and files have their own."
    )
    group.add_argument("--preset", choices=list(PRESETS), help="a published set-up in their place")
    group.add_argument("--cell", choices=list(CELLS), default="lstm", help="(default: lstm)")
    group.add_argument("--layers", type=COUNT, default=1, help="(default: 1)")
    sizes = dict.fromkeys(["wordvec_size", "hidden_size", "batch_size"], COUNT)
    options.add_recipe_options(group, usual, {**sizes, "lr": POSITIVE})
    options.add_run_options(parser, job, str(usual.epochs))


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
    recipe = options.with_options(recipes[task] if task else for_a_file, args)

    if task is None:
        if not Path(args.data).exists():
            raise InputError(f"{args.data}: No such file. --task generates data without one")
        roles = by_role(read_documents(args.data, args.encoding))
    else:
        roles = {}
    for role in ("valid", "test"):
        if getattr(args, role):
            roles[role] = read_documents(getattr(args, role), args.encoding)
    pairs = {
        role: [
            (question.strip(), answer.strip())
            for question, answer in questions_in(part, args.columns)
        ]
        for role, part in roles.items()
    }
    if task is not None:
        pairs["train"] = TASKS[task].pairs(recipe.examples, args.seed)
    splits = split_by_source(pairs, args.seed)
    sizes = ", ".join(f"{len(part):,} {name}" for name, part in splits._asdict().items())
    notify(f"data: {task or args.data}: {sizes}")
    if task is None:
        notify("  the first: {} → {}".format(*pairs["train"][0]))

    if (task is None or args.examples) and not args.epochs and not args.preset:
        needed = math.ceil(MIN_STEPS / math.ceil(len(splits.train) / recipe.batch_size))
        recipe = dataclasses.replace(recipe, epochs=max(recipe.epochs, min(needed, 100)))
    return task, splits, as_it_began(recipe, args)
