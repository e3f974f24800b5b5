"""`--resume DIR`: the command line that a run began with, recorded and read back."""

import argparse
import json
import shlex
import sys
from pathlib import Path
from typing import Any

from scratchnn.errors import InputError

OPTIONS_FILE = "options.json"
FREE_TO_CHANGE = {"resume", "out", "device", "gpu_mode", "checkpoint_seconds"}
PATHS = {"data", "valid", "test", "init"}


def lasting_options(args: argparse.Namespace) -> dict[str, Any]:
    """Those that decide the result, with paths that hold from any working folder."""

    def absolute(value: Any) -> Any:
        if isinstance(value, list):
            return [absolute(item) for item in value]
        return str(Path(value).resolve()) if value and Path(value).exists() else value

    options = {name: value for name, value in vars(args).items() if name not in FREE_TO_CHANGE}
    return {name: absolute(value) if name in PATHS else value for name, value in options.items()}


def read_record(folder: Path) -> dict[str, Any]:
    path = folder / OPTIONS_FILE
    if not path.is_file():
        raise InputError(f"there is no run to resume in {folder}: it has no {OPTIONS_FILE}")
    try:
        record = json.loads(path.read_bytes())
        return {"options": dict(record["options"]), "recipe": dict(record["recipe"])}
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error})") from error


def resumed_options(parser: argparse.ArgumentParser, folder: str) -> argparse.Namespace:
    """The recorded options. Any that are given again have to agree with them."""
    recorded = read_record(Path(folder))["options"]
    if recorded.get("job") != parser.get_default("job"):
        raise InputError(f"{folder} is a run of another script: scratchnn {recorded.get('job')}")
    args = parser.parse_args(namespace=argparse.Namespace(**recorded))
    given = lasting_options(args)
    conflicts = [
        f"--{name.replace('_', '-')} was {'not set' if was is None else was}, not {given[name]}"
        for name, was in recorded.items()
        if given[name] != was
    ]
    if args.out and Path(args.out).resolve() != Path(folder).resolve():
        conflicts.append(f"--out is not {folder}")
    if conflicts:
        raise InputError(f"a resumed run keeps its options, but {'; '.join(conflicts)}")
    return args


def resume_command(folder: Path) -> str:
    program = sys.argv[0]
    program = f"python {shlex.quote(program)}" if program.endswith(".py") else program
    return f"{program} --resume {shlex.quote(str(folder))}"
