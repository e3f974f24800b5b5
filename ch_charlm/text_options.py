"""The options that the text chapter's scripts share."""

import argparse
from typing import Any

from text_recipes import PRESETS, RECIPES

from scratchnn.cli import options
from scratchnn.cli.cells import cell_option
from scratchnn.cli.options import COUNT, POSITIVE, SHARE
from scratchnn.cli.script import number
from scratchnn.text.levels import USUAL_VOCAB

DATA_HELP = (
    "files, folders, zips, or: ptb, tinyshakespeare, stories, gutenberg[:NUMBER], aozorabunko"
)


def add_reading_options(group: Any) -> None:
    options.add_file_options(group)
    group.add_argument("--raw", action="store_true", help="keep headers, ruby and line wrapping")


def add_training_options(parser: argparse.ArgumentParser, job: str) -> Any:
    data = parser.add_argument_group("data")
    data.add_argument("--data", nargs="+", metavar="FILE", help=f"{DATA_HELP} (default: the haiku)")
    for name in ("valid", "test"):
        data.add_argument(f"--{name}", nargs="+", metavar="FILE", help="(default: 5%% of the data)")
    add_reading_options(data)
    data.add_argument(
        "--items",
        action=argparse.BooleanOptionalAction,
        help="each line is an item of a list (default: if the lines are short, and not sentences)",
    )
    data.add_argument("--level", choices=list(USUAL_VOCAB), help="what a token is (default: char)")
    data.add_argument(
        "--max-vocab", type=COUNT, metavar="N", help="(default: 10,000; subword 4,000)"
    )

    group = parser.add_argument_group("model", "Defaults are by char; other levels have their own.")
    group.add_argument("--preset", type=str.lower, choices=list(PRESETS), help="one of the book's")
    sizes = dict.fromkeys(
        ["layers", "heads", "kv_heads", "wordvec_size", "hidden_size", "batch_size", "time_size"],
        COUNT,
    )
    rates = {
        "dropout": SHARE,
        "recurrent_dropout": SHARE,
        "lr": POSITIVE,
        "weight_decay": number(float, 0),
    }
    options.add_recipe_options(
        group,
        RECIPES["char"],
        {"arch": ["recurrent", "transformer", "llama"], "cell": cell_option, **sizes, **rates},
    )
    group.add_argument(
        "--tie-weights",
        action=argparse.BooleanOptionalAction,
        help="use the embedding as the output layer (default: by word and subword)",
    )
    options.add_run_options(parser, job, "1 to 16, by the data; with --init, to 4")
    return group


def add_sampling_options(
    parser: argparse.ArgumentParser, temperature: float, top_p: float = 1
) -> None:
    parser.add_argument(
        "--temperature",
        type=number(float, 0),
        default=temperature,
        help=f"lower is safer, and 0 takes the likeliest token (default: {temperature})",
    )
    parser.add_argument("--top-k", type=COUNT, metavar="K", help="draw among the K likeliest only")
    parser.add_argument(
        "--top-p",
        type=POSITIVE,
        default=top_p,
        metavar="P",
        help=f"draw among the fewest that add up to P (default: {top_p})",
    )


def sampling(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("temperature", "top_k", "top_p", "seed")}
