"""From the arithmetic scripts' options to data and a recipe."""

import argparse
import dataclasses
import math
from collections import Counter
from pathlib import Path

from arith_recipes import FOR_A_FILE, FOR_A_TRANSFORMER, FOR_SHORT_LINES, PRESETS, RECIPES, Recipe

from scratchnn.cli import cells, options
from scratchnn.cli.options import COUNT, POSITIVE
from scratchnn.cli.resuming import as_it_began
from scratchnn.datasets.pairs import split_by_source
from scratchnn.datasets.roles import by_role
from scratchnn.datasets.tasks import TASKS, Splits
from scratchnn.errors import InputError
from scratchnn.notices import notify
from scratchnn.pipelines.solver import Solver, text_formats
from scratchnn.text.files import read_documents
from scratchnn.text.fixed_width import FixedWidth
from scratchnn.text.readers import questions_in

MIN_STEPS = 1000  # by default, small data gets more epochs (up to 100), to make this many steps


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
    group.add_argument(
        "--cell", type=cells.cell_option, default="lstm", help=f"{cells.HELP} (default: lstm)"
    )
    group.add_argument("--layers", type=COUNT, help="(default: 1; a Transformer has 2, and sqrt 3)")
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
        pairs["train"] = TASKS[task].pairs(args.examples or recipes[task].examples, args.seed)
    splits = split_by_source(pairs, args.seed)
    sizes = ", ".join(f"{len(part):,} {name}" for name, part in splits._asdict().items())
    notify(f"data: {task or args.data}: {sizes}")
    if task is None:
        notify("  the first: {} → {}".format(*pairs["train"][0]))

    if task is not None or args.preset:
        recipe = recipes[task] if task else next(iter(recipes.values()))
    else:
        recipe = FOR_SHORT_LINES if max(len(q + a) for q, a in splits.train) <= 16 else FOR_A_FILE
        recipe = dataclasses.replace(recipe, batch_size=min(max(len(splits.train) // 40, 16), 128))
    if getattr(args, "transformer", False) and not args.preset:
        recipe = dataclasses.replace(recipe, **FOR_A_TRANSFORMER)
    recipe = options.with_options(recipe, args)
    if (task is None or args.examples) and not args.epochs and not args.preset:
        needed = math.ceil(MIN_STEPS / math.ceil(len(splits.train) / recipe.batch_size))
        recipe = dataclasses.replace(recipe, epochs=max(recipe.epochs, min(needed, 100)))
    return task, splits, as_it_began(recipe, args)


def formats(
    data: Splits, task: str | None, recipe: Recipe, **options: bool
) -> tuple[FixedWidth, FixedWidth]:
    """How the questions and the answers are turned into rows of character ids."""
    questions, answers = text_formats(data.train + data.valid + data.test, task, **options)
    padding = recipe.question_padding or questions.padding
    return dataclasses.replace(questions, padding=padding), answers


def report_by_length(solver: Solver, data: Splits) -> None:
    """A model that has memorised a group of questions gets them right in training alone."""
    print("| Digits | Training questions | Right in training | Right in the test |")
    print("|---|---|---|---|")
    for length in sorted({len(question) for question, _ in data.test}):
        train, test = ([x for x in part if len(x[0]) == length] for part in (data.train, data.test))
        if train:
            some = train[:: math.ceil(len(train) / 1000)]  # a thousand are enough to tell
            scores = [f"{solver.evaluate(pairs)['exact_match']:.1%}" for pairs in (some, test)]
            print(f"| {length} | {len(train):,} | {' | '.join(scores)} of {len(test):,} |")


def compare_with_guessing(data: Splits, exact_match: float) -> None:
    commonest = Counter(answer for _, answer in data.train).most_common(1)[0][0]
    share = sum(answer == commonest for _, answer in data.test) / len(data.test)
    luck = 2 * math.sqrt(share * (1 - share) / len(data.test))
    if share and exact_match <= share + luck:
        notify(f"that is no better than always answering {commonest!r}, which scores {share:.1%}")
