"""The folder that a training run writes to, and is resumed from. Under MPI, only rank 0 writes."""

import argparse
import itertools
import json
import shlex
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

lazy import filelock

from scratchnn.backend.processes import world
from scratchnn.cli.resuming import OPTIONS_FILE, new_record, read_record
from scratchnn.cli.script import at_the_end
from scratchnn.errors import InputError
from scratchnn.notices import notify
from scratchnn.pipelines.adapter_file import base_of
from scratchnn.pipelines.model_file import FILE_NAME, save
from scratchnn.plots.figures import unused_path
from scratchnn.storage.atomic import write_atomically
from scratchnn.training.trainer import BaseTrainer


class RunFolder:
    """`--resume`, `--out`, or a new folder under runs/. An earlier run is never overwritten."""

    def __init__(self, args: argparse.Namespace, name: str, recipe: Any, test_data: Any) -> None:
        """Make it last of all, so that a mistake in the options leaves no folder behind."""
        self.args, self.writes, self.path = args, world.rank == 0, Path(args.resume or ".")
        self.set_up = args.clock.read()  # seconds
        record = new_record(args, recipe, test_data)
        if args.resume and read_record(self.path)["test"] != record["test"]:
            raise InputError(f"the data has changed since {self.path} began")
        if self.writes:
            self.path = self.path if args.resume else new_run_folder(args.out, name)
            at_the_end.callback(_locked(self.path).release)
            for leftover in self.path.glob(".*.partial"):  # of a write that was killed
                leftover.unlink()
        self.path = world.broadcast(self.path)
        if not args.resume:
            self.save_text(OPTIONS_FILE, json.dumps(record, indent=2))

    def checkpointing(
        self,
        trainer: BaseTrainer,
        saved: Any = None,
        show: Callable[[], None] = lambda: None,
        name: str = "checkpoint",
    ) -> dict[str, Any]:
        """The options of `fit` that keep a checkpoint, and `show` something at each."""

        def on_checkpoint() -> None:
            if saved is not None and not trainer.history:  # there is no best epoch yet
                self.save_model(saved)
            show()

        path = self.path / f"{name}.safetensors"
        if self.args.resume and not path.exists():
            notify(f"there is no {path.name} yet, so this starts from the beginning")
            if self.writes and (model := self.path / FILE_NAME).exists():
                shutil.copy(model, kept := unused_path(str(self.path / "earlier"), ".safetensors"))
                notify(f"the model so far is kept as {kept}")
        seconds = self.args.checkpoint_seconds
        return {"checkpoint": path, "checkpoint_seconds": seconds, "on_checkpoint": on_checkpoint}

    def save_model(self, model: Any) -> None:
        if self.writes:
            # An adapter is a small correction, so 16 bits are enough for it.
            is_an_adapter = base_of(getattr(model, "model", None)) is not None
            save(model, self.path / FILE_NAME, half=is_an_adapter)

    def save_text(self, name: str, text: str) -> None:
        if self.writes:
            write_atomically(self.path / name, f"{text}\n".encode())

    def save_results(
        self,
        trainer: Any,
        saved: Any,
        sizes: dict[str, int],
        test: dict[str, float],
    ) -> None:
        self.save_model(saved)
        parameters = trainer.model.count_params()
        metrics = {
            "data": sizes,
            "parameters": parameters,
            "seconds": round(
                self.set_up + trainer.history[-1].seconds + trainer.since_fit.read(), 2
            ),
            "test": test,
        }
        self.save_text("metrics.json", json.dumps(metrics, indent=2))
        trainer.plot(path=self.path / "curves.png")
        notify(f"the model, its scores and its plots are in {self.path}")


def new_run_folder(out: str | None, name: str) -> Path:
    """For one process to call."""
    path = Path(out) if out else _new_folder(f"runs/{name}-{time.strftime('%Y%m%d-%H%M%S')}")
    path.mkdir(parents=True, exist_ok=True)
    if any(path.iterdir()):
        advice = " or --resume" if (path / OPTIONS_FILE).exists() else ""
        raise InputError(
            f"{path} is not empty, and a run is never overwritten: choose another --out{advice}"
        )
    # Only one run can create this file; and a folder that cannot be written to fails here, early.
    with open(path / "command.txt", "x", encoding="utf-8", errors="backslashreplace") as file:
        print(shlex.join(sys.argv), file=file)
    return path


def _locked(path: Path) -> Any:
    """The system lets go of the lock when the process ends, however it ends."""
    lock = filelock.FileLock(path / ".lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout as error:
        raise InputError(f"another run is still using {path}") from error
    return lock


def _new_folder(stem: str) -> Path:
    Path(stem).parent.mkdir(exist_ok=True)
    path, counts = Path(stem), itertools.count(2)
    while True:
        try:
            path.mkdir()
            return path
        except FileExistsError:
            path = Path(f"{stem}-{next(counts)}")
