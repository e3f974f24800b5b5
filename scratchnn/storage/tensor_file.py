"""Arrays and a JSON header in one safetensors file, with a checksum over both."""

import contextlib
import json
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
lazy import safetensors.numpy

from scratchnn.errors import DivergedError, InputError
from scratchnn.storage.atomic import write_atomically

FORMAT_VERSION = 5
DAMAGE = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RuntimeError)

type Tensors = Mapping[str, np.ndarray]


def checksum(text: str, tensors: Tensors) -> str:
    crc = zlib.crc32(text.encode())
    for name, tensor in sorted(tensors.items()):
        crc = zlib.crc32(f"{name}{tensor.shape}{tensor.dtype}".encode(), crc)
        crc = zlib.crc32(np.ascontiguousarray(tensor).reshape(-1).view(np.uint8).data, crc)
    return f"{crc:08x}"


def arrays_named(name: str, tensors: Tensors) -> list[np.ndarray]:
    """The arrays `name.0`, `name.1` and so on, in order."""
    count = sum(key.rpartition(".")[0] == name for key in tensors)
    return [tensors[f"{name}.{k}"] for k in range(count)]


def write_tensors(path: str | Path, header: Mapping[str, Any], tensors: Tensors) -> None:
    if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
        raise DivergedError(
            f"{path} was not written: some weights are not finite numbers. Lower the learning rate"
        )
    tensors = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    text = json.dumps({"format_version": FORMAT_VERSION, **header}, default=np.generic.item)
    metadata = {"scratchnn": text, "crc32": checksum(text, tensors)}
    try:
        write_atomically(path, lambda file: safetensors.numpy.save_file(tensors, file, metadata))
    except safetensors.SafetensorError as error:
        raise OSError(f"{path} could not be written: {error}") from error


@contextlib.contextmanager
def reading_tensors(path: Path, kind: str) -> Iterator[tuple[dict[str, Any], Tensors]]:
    """The header and the arrays. Whatever the block finds wrong with them is blamed on the file."""
    try:
        with safetensors.safe_open(path, framework="np") as file:
            metadata = file.metadata() or {}
            header = json.loads(metadata["scratchnn"])
            if header["format_version"] > FORMAT_VERSION:
                raise InputError(f"it has format {header['format_version']}: upgrade scratchnn")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        has_checksum = header["format_version"] > 1 or "crc32" in metadata
        if has_checksum and metadata["crc32"] != checksum(metadata["scratchnn"], tensors):
            raise InputError("it is damaged (its checksum is wrong)")
        yield header, tensors
    except InputError as error:
        raise InputError(f"cannot load {path}: {error}") from error
    except (safetensors.SafetensorError, *DAMAGE) as error:
        raise InputError(f"{path} is damaged, or is not a scratchnn {kind} ({error})") from error
