"""The folder that a training run writes to. Under MPI, only rank 0 writes."""

import itertools
import json
import shlex
import sys
import time
from pathlib import Path
from typing import Any

from scratchnn.backend.processes import world
from scratchnn.errors import InputError
from scratchnn.storage.atomic import write_atomically
from scratchnn.storage.model_file import FILE_NAME, save


class RunFolder:
    """`out`, or a new folder under runs/. An earlier run is never overwritten."""

    def __init__(self, out: str | None, name: str) -> None:
        self.writes = world.rank == 0
        self.path = world.broadcast(_claim(out, name) if self.writes else Path())

    def save_model(self, model: Any) -> None:
        if self.writes:
            save(model, self.path / FILE_NAME)

    def save_text(self, name: str, text: str) -> None:
        if self.writes:
            write_atomically(self.path / name, f"{text}\n".encode())

    def save_metrics(self, metrics: dict[str, Any]) -> None:
        self.save_text("metrics.json", json.dumps(metrics, indent=2))


def _claim(out: str | None, name: str) -> Path:
    path = Path(out) if out else _new_folder(f"runs/{name}-{time.strftime('%Y%m%d-%H%M%S')}")
    path.mkdir(parents=True, exist_ok=True)
    if any(path.iterdir()):
        raise InputError(
            f"{path} is not empty, and a run is never overwritten: choose another --out"
        )
    # Only one run can create this file; and a folder that cannot be written to fails here, early.
    with open(path / "command.txt", "x", encoding="utf-8", errors="backslashreplace") as file:
        print(shlex.join(sys.argv), file=file)
    return path


def _new_folder(stem: str) -> Path:
    Path(stem).parent.mkdir(exist_ok=True)
    path, counts = Path(stem), itertools.count(2)
    while True:
        try:
            path.mkdir()
            return path
        except FileExistsError:
            path = Path(f"{stem}-{next(counts)}")
