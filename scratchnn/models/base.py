"""What every model has in common."""

from pathlib import Path
from typing import Any

import numpy as np

from scratchnn.backend import Array, to_cpu, to_device
from scratchnn.errors import InputError, check_keywords
from scratchnn.layers.base import expect_shape
from scratchnn.layers.composite import Composite
from scratchnn.layers.indices import PADDING, check_range, is_checked, lengths_of
from scratchnn.layers.tied import assign, distinct, find_ties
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

    A subclass that builds its own layers, as the book's do, need not call `__init__`.
    """

    options_type: Any = Architecture  # takes the constructor's further keywords
    vocab_size = target_vocab_size = 0  # 0 where they are not known
    config: dict[str, Any]  # the constructor's arguments, for the model file

    def __init__(self, *layers: Any) -> None:
        super().__init__(*layers)
        self.first_layout = self.layout()

    def layout(self) -> Any:
        """The layers, and their weights' shapes and ties: what `config` has to give again."""
        kinds = [type(layer) for layer in walk(self)]
        return kinds, [param.shape for param in self.params], find_ties(self.params)

    def _configure(self, options: dict[str, Any], **sizes: int | None) -> None:
        """Check the constructor's sizes, and note them with its options."""
        constructors = [kind for kind in type(self).__mro__ if issubclass(kind, Model)]
        check_keywords(type(self).__name__, options, self.options_type, *constructors)
        for name, layer in CELLS.items():
            options = options | {"cell": name} if options.get("cell") is layer else options
        for name, size in sizes.items():
            if size is not None and (not isinstance(size, int | np.integer) or size < 1):
                raise InputError(f"{name} must be a whole number of at least 1, not {size!r}")
        self.config = {name: size and int(size) for name, size in sizes.items()} | options
        self.vocab_size = self.config.get("vocab_size", 0)
        self.target_vocab_size = self.config.get("target_vocab_size") or self.vocab_size

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_ties": find_ties(self.params), "last_pass": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """`deepcopy` and `pickle` turn a transpose into an array of its own, so tie it again."""
        vars(self).update(state)
        for index, (original, transposed) in vars(self).pop("_ties", {}).items():
            if transposed:
                copied, view = self.params[index], self.params[original].T
                for params in (vars(layer).get("params", []) for layer in walk(self)):
                    params[:] = [view if param is copied else param for param in params]

    def check(self, xs: Any, ts: Any) -> tuple[Any, Any]:
        """A batch as arrays, with its mistakes named while it is still on the host."""
        if is_checked() or not self.vocab_size:
            return xs, ts
        xs = check_padded("xs", xs, self.vocab_size)
        return xs, check_ids("ts", ts, self.target_vocab_size, len(xs), *self._target_shape(xs))

    def _target_shape(self, xs: np.ndarray) -> tuple[int | str, ...]:
        """Of each row's targets."""
        return ("T",)

    def count_targets(self, ts: np.ndarray) -> int:
        """How many tokens the loss is a mean over."""
        return int(np.count_nonzero(ts >= 0))

    def count_params(self) -> int:
        return sum(param.size for param in distinct(self.params))


def as_inputs(model: Any, x: np.ndarray, t: np.ndarray) -> tuple[Array, Array]:
    """A Model checks its batch and moves it. Any other model is given it on the device."""
    return (x, t) if isinstance(model, Model) else (to_device(x), to_device(t))


def count_targets(model: Any, t: np.ndarray) -> int:
    """How many terms the batch's loss is a mean of."""
    if hasattr(model, "count_targets"):
        return int(model.count_targets(t))
    ignored = [x.ignore_label for x in walk(model) if hasattr(x, "ignore_label")]
    if ignored and t.ndim > 1 and (t.ndim == 3 or t.dtype.kind not in "iu") and t.shape[-1] > 1:
        return int(np.count_nonzero(t.any(axis=-1)))  # one-hot rows, or zeros for padding
    if ignored and t.dtype.kind in "iu":
        return int(np.count_nonzero(t.astype(np.int64) != ignored[0]))
    return t.size


def check_ids(name: str, ids: Any, V: int, *shape: int | str) -> np.ndarray:
    """A batch of ids, or PADDING, on the host."""
    array = check_range(f"the ids in {name}", ids, V, ignore=PADDING)
    expect_shape(name, array, *shape)
    return array.astype(np.int64, copy=False)


def check_fixed(name: str, size: int) -> int:
    """A fixed width costs memory whatever the input, so it has a limit."""
    if size > MAX_FIXED_WIDTH:
        raise InputError(f"{name} is {size:,}, but the limit is {MAX_FIXED_WIDTH:,}")
    return size


def check_padded(name: str, ids: Any, V: int) -> np.ndarray:
    """(N, T) ids, with padding only at the end of a row."""
    array = check_ids(name, ids, V, "N", "T")
    lengths_of(array)
    return array
