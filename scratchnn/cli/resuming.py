"""`--resume DIR`: the command line that a run began with, recorded and read back."""

import argparse
import json
import re
import shlex
import sys
import zlib
from pathlib import Path
from typing import Any

from scratchnn.backend.processes import world
from scratchnn.cli.cells import is_own, own_classes
from scratchnn.errors import InputError
from scratchnn.pipelines.model_file import load
from scratchnn.upgrades.runs import upgrade_record

OPTIONS_FILE = "options.json"
RESULTS = ("metrics.json", "curves.png", "compare.png")  # written only when a run ends
FREE_TO_CHANGE = {"device", "mode", "checkpoint_seconds"}
PATHS = {"data", "valid", "test", "init"}


def lasting_options(args: argparse.Namespace) -> dict[str, Any]:
    """With paths that hold from any working folder."""

    def absolute(value: Any) -> Any:
        if isinstance(value, list):
            return [absolute(item) for item in value]
        return str(Path(value).resolve()) if value and Path(value).exists() else value

    options = {k: value for k, value in vars(args).items() if k not in ("resume", "out", "clock")}
    return {name: absolute(value) if name in PATHS else value for name, value in options.items()}


def new_record(args: argparse.Namespace, recipe: Any, test_data: Any) -> dict[str, Any]:
    """The checkpoint knows the other splits; the test split is known by a checksum here."""
    return {
        "options": lasting_options(args),
        "recipe": {name: value for name, value in vars(recipe).items() if not callable(value)},
        "test": zlib.crc32(json.dumps(test_data).encode()),
    }


def as_it_began[Recipe](recipe: Recipe, args: argparse.Namespace) -> Recipe:
    """A resumed run keeps its recipe, even if the defaults have changed since."""
    if not args.resume:
        return recipe
    functions = {name: value for name, value in vars(recipe).items() if callable(value)}
    kind: Any = type(recipe)
    recorded = read_record(Path(args.resume))["recipe"]
    known = {name: value for name, value in recorded.items() if name in vars(recipe)}
    if "cell" in known and is_own(known["cell"]):
        known["cell"] = vars(recipe)["cell"]  # only the command line may name a file to run
    return kind(**functions, **known)


def saved_model(args: argparse.Namespace) -> Any:
    """A run's model so far, or None. A resumed run reads its data with that model's tokenizers."""
    classes = own_classes(args)
    try:
        return load(args.resume, classes=classes) if args.resume else None
    except InputError:
        return None


def has_finished(args: argparse.Namespace) -> bool:
    """But a model that is lost or damaged can be written again, from the checkpoint."""
    folder = Path(args.resume)
    can_mend = (folder / "checkpoint.safetensors").exists() and saved_model(args) is None
    return any((folder / name).exists() for name in RESULTS) and not can_mend


def read_record(folder: Path) -> dict[str, Any]:
    path = folder / OPTIONS_FILE
    if not path.is_file():
        raise InputError(f"there is no run to resume in {folder}: it has no {OPTIONS_FILE}")
    try:
        record = upgrade_record(json.loads(path.read_bytes()))
        return {name: record[name] for name in ("options", "recipe", "test")}
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error})") from error


def resumed_options(parser: argparse.ArgumentParser, folder: str) -> argparse.Namespace:
    """The recorded options. Any that are given again have to agree with them."""
    recorded = read_record(Path(folder))["options"]
    if recorded.get("job") != parser.get_default("job"):
        raise InputError(f"{folder} is a run of another script: scratchnn {recorded.get('job')}")
    if is_own(cell := recorded.get("cell")) and parser.parse_args().cell != cell:
        raise InputError(  # a folder from someone else must not be able to make us run a file
            f"this run uses code of your own, which is run only if you name it: give --cell {cell}"
        )
    args = parser.parse_args(namespace=argparse.Namespace(**recorded))
    given = lasting_options(args)
    conflicts = [
        f"--{name.replace('_', '-')} was {'not set' if was is None else was}, not {given[name]}"
        for name, was in recorded.items()
        if given[name] != was and name not in FREE_TO_CHANGE
    ]
    if args.out and Path(args.out).resolve() != Path(folder).resolve():
        conflicts.append(f"--out is not {folder}")
    if conflicts:
        raise InputError(f"a resumed run keeps its options, but {'; '.join(conflicts)}")
    return args


def resume_command(folder: Path) -> str:
    program = sys.argv[0]
    program = f"python {_quoted(program)}" if program.endswith(".py") else program
    program = f"mpiexec -n {world.size} {program}" if world.size > 1 else program
    cell = read_record(folder)["options"].get("cell")
    own_cell = f" --cell {_quoted(cell)}" if is_own(cell) else ""
    return f"{program} --resume {_quoted(str(folder))}{own_cell}"


def _quoted(path: str) -> str:
    """Of Windows' two shells, cmd knows only double quotes."""
    if sys.platform != "win32":
        return shlex.quote(path)
    return path if re.fullmatch(r"[\w.:/\\-]+", path) else f'"{path}"'
