"""What every model has in common."""

from pathlib import Path
from typing import Any, Self

import numpy as np

from scratchnn.backend import Array, to_cpu, to_device
from scratchnn.errors import InputError, check_keywords
from scratchnn.layers.base import Layer
from scratchnn.layers.book_style import reset_state
from scratchnn.layers.children import children, walk
from scratchnn.layers.cross_entropy import SoftmaxWithLoss
from scratchnn.layers.indices import PADDING, check_range, is_checked, lengths_of
from scratchnn.layers.shapes import expect_shape
from scratchnn.layers.tied import assign, distinct, find_ties
from scratchnn.layers.weight_lists import own_lists
from scratchnn.models.architecture import CELLS, Architecture
from scratchnn.models.summary import summarise
from scratchnn.storage.pickles import read_pickle, write_pickle
from scratchnn.upgrades.weights import upgrade_weights

MAX_FIXED_WIDTH = 10_000


class BaseModel:
    """Gives `summary`, `save_params` and `load_params` to any class that has `params`."""

    params: Any

    def summary(self) -> None:
        """Print the layers, the shapes of their weights and their numbers of parameters."""
        print(summarise(self))

    def save_params(self, file_name: str | Path | None = None) -> None:
        """Save the weights alone, as the book does. `scratchnn.save` saves the whole model."""
        write_pickle(file_name or f"{type(self).__name__}.pkl", [to_cpu(p) for p in self.params])

    def load_params(self, file_name: str | Path | None = None) -> None:
        path = file_name or f"{type(self).__name__}.pkl"
        assign(self.params, upgrade_weights(read_pickle(path), self), str(path))


class Arguments:
    """What a model's constructor was called with, so that a model file can call it again."""

    def __init__(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        self.args, self.keywords = args, keywords


class Model(Layer, BaseModel):
    """`forward(xs, ts)` returns the loss on a batch, and `backward()` fills `grads`.

    A subclass assigns its layers to attributes, and does not have to call `__init__`.
    """

    options_type: Any = Architecture  # the class that takes the constructor's further keywords
    vocab_size = target_vocab_size = 0  # 0 means that the size is not known
    config: dict[str, Any]  # for the library's own models, the constructor's arguments by name
    constructed_with: Arguments

    def __new__(cls, *args: Any, **keywords: Any) -> Self:
        model = super().__new__(cls)
        model.constructed_with = Arguments(args, keywords)
        return model

    def configure(self, options: dict[str, Any], **sizes: int | None) -> None:
        """Check the constructor's sizes, and keep them in `config` together with its options."""
        constructors = [kind for kind in type(self).__mro__ if issubclass(kind, Model)]
        takers = [vars(kind)["__init__"] for kind in constructors if "__init__" in vars(kind)]
        check_keywords(type(self).__name__, options, self.options_type, *takers)
        for name, layer in CELLS.items():
            options = options | {"cell": name} if options.get("cell") is layer else options
        for name, size in sizes.items():
            if size is not None and (not isinstance(size, int | np.integer) or size < 1):
                raise InputError(f"{name} must be a whole number of at least 1, not {size!r}")
        self.config = {name: size and int(size) for name, size in sizes.items()} | options
        self.vocab_size = self.config.get("vocab_size", 0)
        self.target_vocab_size = self.config.get("target_vocab_size") or self.vocab_size

    def reset_state(self) -> None:
        """Make the stateful layers forget what they have read."""
        for layer in children(self):
            reset_state(layer)

    def check(self, xs: Any, ts: Any) -> tuple[Any, Any]:
        """Check a batch of ids while it is still on the host, and return it as arrays."""
        if is_checked() or not self.vocab_size:
            return xs, ts
        xs = check_padded("xs", xs, self.vocab_size)
        return xs, check_ids("ts", ts, self.target_vocab_size, len(xs), *self.target_shape(xs))

    def target_shape(self, xs: np.ndarray) -> tuple[int | str, ...]:
        """The shape of one row of `ts`."""
        return ("T",)

    def adapt_to(self, x: np.ndarray, t: np.ndarray) -> None:
        """A trainer calls this with all of the training data, before the first step."""

    def count_targets(self, ts: np.ndarray) -> int:
        """The number of terms that the loss on these targets is a mean of."""
        return int(np.count_nonzero(ts >= 0)) if self.vocab_size else _count_by_loss_layer(self, ts)

    def count_params(self) -> int:
        return sum(param.size for param in distinct(self.params))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_ties": find_ties(self.params)}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """`deepcopy` and `pickle` turn a transpose into an array of its own, so we tie it again."""
        ties = attributes.pop("_ties")
        super().__setstate__(attributes)
        for index, (original, is_transposed) in ties.items():
            if is_transposed:
                copied, view = self.params[index], self.params[original].T
                for params, _ in map(own_lists, walk(self)):
                    params[:] = [view if param is copied else param for param in params]


def as_inputs(model: Any, x: np.ndarray, t: np.ndarray) -> tuple[Array, Array]:
    """A model that knows its vocabulary checks a batch on the host. Others get it on the device."""
    checks_ids = isinstance(model, Model) and model.vocab_size
    return (x, t) if checks_ids else (to_device(x), to_device(t))


def count_targets(model: Any, t: np.ndarray) -> int:
    """`Model.count_targets`, for a model of any class."""
    return model.count_targets(t) if isinstance(model, Model) else _count_by_loss_layer(model, t)


def _count_by_loss_layer(model: Any, t: np.ndarray) -> int:
    """A softmax loss leaves out padding. Any other loss is taken to count every target."""
    loss = next((layer for layer in walk(model) if isinstance(layer, SoftmaxWithLoss)), None)
    are_ids = t.dtype.kind in "iu"
    if loss is not None and t.ndim > 1 and t.shape[-1] > 1 and (t.ndim == 3 or not are_ids):
        return int(np.count_nonzero(t.any(axis=-1)))  # one-hot rows, with zeros for padding
    if loss is not None and are_ids:
        return int(np.count_nonzero(t != loss.ignore_label))
    return t.size


def check_ids(name: str, ids: Any, V: int, *shape: int | str) -> np.ndarray:
    """Return a batch of ids, which may contain padding, as an array on the host."""
    array = check_range(f"the ids in {name}", ids, V, ignore=PADDING)
    expect_shape(name, array, *shape)
    return array.astype(np.int64, copy=False)


def check_padded(name: str, ids: Any, V: int) -> np.ndarray:
    """The same for (N, T) ids, where padding may come only at the end of a row."""
    array = check_ids(name, ids, V, "N", "T")
    lengths_of(array)
    return array


def check_fixed(name: str, size: int) -> int:
    """A fixed width takes memory however short the input is, so it has a limit."""
    if size > MAX_FIXED_WIDTH:
        raise InputError(f"{name} is {size:,}, but the limit is {MAX_FIXED_WIDTH:,}")
    return size
