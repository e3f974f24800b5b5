"""The book's weight files: a pickled list of arrays."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from scratchnn.errors import InputError
from scratchnn.storage.atomic import write_atomically

# A pickle can call any function that it names. These are all that a list of arrays needs.
ARRAY_BUILDERS = {
    ("numpy", "ndarray"),
    ("numpy", "dtype"),
    ("numpy._core.multiarray", "_reconstruct"),
    ("numpy._core.numeric", "_frombuffer"),
}


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy.core.", "numpy._core.")  # renamed in NumPy 2
        if (module, name) not in ARRAY_BUILDERS:
            raise pickle.UnpicklingError(f"it names {module}.{name}, which was not run")
        return super().find_class(module, name)


def read_pickle(path: str | Path) -> list[np.ndarray]:
    with open(path, "rb") as file:
        try:
            arrays = _ArraysOnly(file).load()
        except Exception as error:  # a damaged pickle can raise anything
            raise InputError(f"{path} is not a pickled list of arrays: {error}") from error
    if not isinstance(arrays, list) or not all(
        isinstance(array, np.ndarray) and array.dtype.kind == "f" for array in arrays
    ):
        raise InputError(f"{path} is not a pickled list of floating-point arrays")
    return arrays


def write_pickle(path: str | Path, arrays: list[np.ndarray]) -> None:
    write_atomically(path, pickle.dumps(arrays, protocol=4))
