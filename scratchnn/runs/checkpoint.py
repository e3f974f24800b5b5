"""Everything that the next training step depends on, in one file.

On the CPU, a run that goes on from it ends bit for bit as it would have without the break.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from scratchnn.backend import Array, get_device, to_cpu, to_device
from scratchnn.backend.processes import world
from scratchnn.errors import InputError
from scratchnn.layers.children import walk
from scratchnn.layers.dropout import Dropout
from scratchnn.layers.lora import changing_weights
from scratchnn.layers.stateful import stateful_layers
from scratchnn.layers.tied import assign
from scratchnn.storage.tensor_file import arrays_named, reading_tensors, write_tensors

type Saved = tuple[Any, list[Array]]  # anything that JSON can hold, and arrays


class Part(Protocol):
    """Each part of a run saves itself."""

    def saved(self) -> Saved: ...

    def restore(self, numbers: Any, arrays: list[Array]) -> None: ...


class Checkpoint:
    def __init__(
        self, path: str | Path, model: Any, parts: Mapping[str, Part], setup: dict[str, Any]
    ) -> None:
        """A run can go on only if its `setup` is as it was."""
        self.path, self.setup, self.parts = Path(path), setup, {"params": Weights(model), **parts}
        self.carried = Carried(model)
        if not self.path.parent.is_dir():
            raise InputError(f"there is no folder {self.path.parent} to keep the checkpoint in")

    def save(self) -> None:
        saved = {name: part.saved() for name, part in self.parts.items()}
        numbers, arrays = self.carried.saved()
        for rank, theirs in enumerate(world.gather((numbers, list(map(to_cpu, arrays))))):
            saved[f"carried.{rank}"] = theirs
        if world.rank == 0:
            header = {"setup": self.setup} | {name: part[0] for name, part in saved.items()}
            tensors = {
                f"{name}.{k}": to_cpu(array)
                for name, (_, arrays) in saved.items()
                for k, array in enumerate(arrays)
            }
            write_tensors(self.path, {"checkpoint": header}, tensors)

    def restore(self, lr: float, upgrade: Callable[..., Any]) -> None:
        """`lr` has to be the rate that the run began with, or the one that it had come to."""
        with reading_tensors(self.path, "checkpoint") as (file_header, tensors):
            header = file_header["checkpoint"]
            self._check_setup(header["setup"])
            header, tensors = upgrade(file_header["format_version"], (header, tensors))
            if lr not in (header["optimizer"][1], header["tally"]["first_lr"]):
                raise InputError(f"its lr is {header['optimizer'][1]}, but this run's is {lr}")
            for name, part in {**self.parts, f"carried.{world.rank}": self.carried}.items():
                part.restore(header[name], arrays_named(name, tensors))

    def _check_setup(self, saved: dict[str, Any]) -> None:
        if saved["data"] != self.setup["data"]:
            raise InputError("the data has changed since it was written")
        for name, value in self.setup.items():
            if saved[name] != value:
                raise InputError(f"its {name} is {saved[name]}, but this run's is {value}")


class Weights:
    def __init__(self, model: Any) -> None:
        self.model = model

    def saved(self) -> Saved:
        return None, changing_weights(self.model)

    def restore(self, numbers: Any, arrays: list[Array]) -> None:
        assign(changing_weights(self.model), arrays, "the file")


class Carried:
    """What differs from one MPI rank to another: its rows' states, and its random numbers."""

    def __init__(self, model: Any) -> None:
        self.stateful = stateful_layers(model)
        self.dropouts = [x for x in walk(model) if isinstance(x, Dropout)]

    def saved(self) -> Saved:
        name, keys, *rest = np.random.get_state()
        states = [[part for part in layer.state if part is not None] for layer in self.stateful]
        is_readable = get_device() == "cpu"  # a GPU's generators cannot be read
        numbers = {
            "parts": list(map(len, states)),
            "numpy": [name, np.asarray(keys).tolist(), *rest],
            "dropouts": [
                x.generator.bit_generator.state if x.generator and is_readable else None
                for x in self.dropouts
            ],
        }
        return numbers, [part for state in states for part in state]

    def restore(self, numbers: Any, arrays: list[Array]) -> None:
        waiting = iter(arrays)
        for layer, count in zip(self.stateful, numbers["parts"], strict=True):
            layer.state = [to_device(next(waiting)) for _ in range(count)]
        np.random.set_state(tuple(numbers["numpy"]))
        for dropout, state in zip(self.dropouts, numbers["dropouts"], strict=True):
            dropout.generator = None
            if state is not None and get_device() == "cpu":
                dropout.generator = np.random.default_rng()
                dropout.generator.bit_generator.state = state
