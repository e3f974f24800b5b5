"""What every model has in common."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from scratchnn.backend import Array, to_cpu, to_device
from scratchnn.errors import InputError, check_keywords
from scratchnn.layers.base import Composite, expect_shape
from scratchnn.layers.indices import PADDING, already_checked, check_range
from scratchnn.layers.tied import distinct, find_ties
from scratchnn.layers.walk import walk
from scratchnn.models.architecture import CELLS, Architecture
from scratchnn.models.summary import summarise
from scratchnn.storage.pickles import read_pickle, write_pickle

MAX_FIXED_WIDTH = 10_000


class BaseModel:
    """Gives `summary`, `save_params` and `load_params` to any class that has `params`."""

    params: list[Array]

    def summary(self) -> None:
        """Print the layers, their weights' shapes and their numbers of parameters."""
        print(summarise(self))

    def save_params(self, file_name: str | Path | None = None) -> None:
        """The weights alone, as the book's pickled list. `scratchnn.save` keeps the whole model."""
        write_pickle(file_name or f"{type(self).__name__}.pkl", [to_cpu(p) for p in self.params])

    def load_params(self, file_name: str | Path | None = None) -> None:
        path = file_name or f"{type(self).__name__}.pkl"
        assign(self.params, read_pickle(path), str(path))


class Model(Composite, BaseModel):
    """`forward(xs, ts)` gives the loss on a batch of ids, and `backward()` fills `grads`.

    `forward` has two halves: `prepare` checks the batch on the host, and `loss` computes on the
    device. A GPU can therefore replay `loss` without ever reading a value back.
    """

    config: dict[str, Any]  # the constructor's arguments, for the model file

    def __init__(self, *layers: Any) -> None:
        super().__init__(*layers)
        self.first_layout = self.layout()

    def layout(self) -> Any:
        """The weights' shapes and ties: what `config` has to give again when a file is loaded."""
        return [param.shape for param in self.params], find_ties(self.params)

    def _configure(self, options: dict[str, Any], **sizes: int | None) -> None:
        """Check the constructor's sizes, and note them with its options."""
        constructors = [kind for kind in type(self).__mro__ if issubclass(kind, Model)]
        check_keywords(type(self).__name__, options, Architecture, *constructors)
        for name, layer in CELLS.items():
            options = options | {"cell": name} if options.get("cell") is layer else options
        for name, size in sizes.items():
            if size is not None and (not isinstance(size, int | np.integer) or size < 1):
                raise InputError(f"{name} must be a whole number of at least 1, not {size!r}")
        self.config = {name: size and int(size) for name, size in sizes.items()} | options
        self.vocab_size: int = self.config["vocab_size"]
        self.target_vocab_size: int = self.config.get("target_vocab_size") or self.vocab_size

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_ties": find_ties(self.params)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """`deepcopy` and `pickle` turn a transpose into an array of its own, so tie it again."""
        vars(self).update(state)
        for index, (original, transposed) in vars(self).pop("_ties", {}).items():
            if transposed:
                self.params[index] = self.params[original].T

    def prepare(self, xs: Array, ts: Array) -> tuple[Array, ...]:
        raise NotImplementedError

    def loss(self, *batch: Array) -> Array:
        raise NotImplementedError

    def forward(self, xs: Array, ts: Array, train_flg: bool = True) -> Array:
        batch = [None if part is None else to_device(part) for part in self.prepare(xs, ts)]
        with training(self, train_flg), already_checked():
            return self.loss(*batch)

    def count_targets(self, ts: np.ndarray) -> int:
        """How many tokens the loss is a mean over."""
        return int(np.count_nonzero(ts >= 0))

    def count_params(self) -> int:
        return sum(param.size for param in distinct(self.params))


def assign(params: list[Array], values: list[np.ndarray], source: str) -> None:
    """Overwrite weights in place: all of them, or, if any does not fit, none."""
    if len(values) != len(params):
        raise InputError(f"{source} holds {len(values)} arrays, but the model has {len(params)}")
    for index, (param, value) in enumerate(zip(params, values, strict=True)):
        expect_shape(f"array {index} of {source}", value, *param.shape)
    for param, value in zip(params, values, strict=True):
        param[...] = to_device(value, param.dtype)


@contextlib.contextmanager
def training(model: Any, train_flg: bool) -> Iterator[None]:
    """Unless `train_flg`, turn dropout off in all of a model's layers for the length of a block."""
    layers = [] if train_flg else [x for x in walk(model) if getattr(x, "train_flg", False)]
    for layer in layers:
        layer.train_flg = False
    try:
        yield
    finally:
        for layer in layers:
            layer.train_flg = True


def check_ids(name: str, ids: Any, V: int, *shape: int | str) -> np.ndarray:
    """A batch of ids, or PADDING, on the host."""
    array = check_range(f"the ids in {name}", ids, V, ignore=PADDING)
    expect_shape(name, array, *shape)
    return array


def check_fixed(name: str, size: int) -> int:
    """A fixed width costs memory whatever the input, so it has a limit."""
    if size > MAX_FIXED_WIDTH:
        raise InputError(f"{name} is {size:,}, but the limit is {MAX_FIXED_WIDTH:,}")
    return size


def check_padded(name: str, ids: Any, V: int) -> tuple[np.ndarray, np.ndarray | None]:
    """(N, T) ids, padded at the end -> ids to embed, and the lengths if any row is short."""
    array = check_ids(name, ids, V, "N", "T")
    present = array != PADDING
    if present.all():
        return array, None
    if (present[:, 1:] > present[:, :-1]).any():
        raise InputError(f"in {name}, padding ({PADDING}) may only come at the end of a row")
    return array * present, present.sum(axis=1)
