"""The `scratchnn` command. It runs the chapters' own scripts."""

import argparse
import runpy
import sys
from pathlib import Path

from scratchnn import __version__

SCRIPTS = {  # chapter: {job: its script}
    "words": {job: job for job in ("train", "similar", "analogy", "plot", "evaluate")},
    "arith": {"train": "train_seq2seq", "solve": "solve", "compare": "compare"},
    "charlm": {
        job: job
        for job in (
            "train",
            "generate",
            "chat",
            "haiku",
            "evaluate",
            "compare",
            "explore",
            "gradients",
        )
    },
    "translate": {
        "train": "train",
        "run": "translate",
        "evaluate": "evaluate",
        "compare": "compare",
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="scratchnn", epilog="example: scratchnn arith train --reverse --peeky"
    )
    parser.add_argument("--version", action="version", version=__version__)
    chapters = parser.add_subparsers(dest="chapter", required=True)
    for chapter, scripts in SCRIPTS.items():
        chapters.add_parser(chapter, help=", ".join(scripts)).add_argument("job", choices=scripts)
    args = parser.parse_args(sys.argv[1:3])

    sys.argv[:3] = [f"scratchnn {args.chapter} {args.job}"]
    package = Path(__file__).parents[
        1
    ]  # a wheel has the chapters inside it, and a checkout beside it
    folder = next(
        path for x in (package, package.parent) if (path := x / f"ch_{args.chapter}").is_dir()
    )
    sys.path.insert(0, str(folder))
    runpy.run_path(str(folder / f"{SCRIPTS[args.chapter][args.job]}.py"))["main"]()
