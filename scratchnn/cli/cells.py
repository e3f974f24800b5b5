"""The option --cell, which takes one of the library's cells or FILE.py:CLASS for your own."""

import argparse
import functools
import runpy
from pathlib import Path
from typing import Any

from scratchnn.errors import InputError
from scratchnn.models.architecture import CELLS

HELP = f"{', '.join(CELLS)}, or your own time layer as FILE.py:CLASS"


def cell_option(text: str) -> str:
    """The option's type. A file's path is made absolute, so that a run can record it."""
    file, _, name = text.rpartition(":")
    if text.lower() in CELLS:
        return text.lower()
    if not (file.endswith(".py") and name.isidentifier()):
        raise argparse.ArgumentTypeError(f"takes {HELP}, not {text!r}")
    return f"{Path(file).resolve()}:{name}"


def is_own(cell: str | None) -> bool:
    return cell is not None and cell not in CELLS


@functools.cache
def _run_file(path: str) -> dict[str, Any]:
    if not Path(path).is_file():
        raise InputError(f"--cell: there is no file {path}")
    return runpy.run_path(path)


def find_cell(cell: str) -> Any:
    """Return what a model takes as its `cell`: the library's name, or the class from the file."""
    if not is_own(cell):
        return cell
    path, _, name = cell.rpartition(":")
    if name not in _run_file(path):
        raise InputError(f"--cell: {path} defines no {name}")
    return _run_file(path)[name]


def own_classes(args: argparse.Namespace) -> list[type]:
    """The classes that `load` needs for a model with the cell of --cell."""
    cell = vars(args).get("cell")
    return [find_cell(cell)] if cell and is_own(cell) else []
