"""How a model file says which model to build: by a class's name and its constructor's arguments.

The file never holds code. A class that is not the library's has to be given to `load` again.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from scratchnn.errors import InputError
from scratchnn.layers.children import walk
from scratchnn.layers.cross_entropy import SoftmaxWithLoss
from scratchnn.layers.half_precision import working_type
from scratchnn.layers.initial_weights import to_be_loaded
from scratchnn.layers.tied import find_ties
from scratchnn.models.architecture import MAX_WEIGHTS
from scratchnn.models.attention import AttentionSeq2seq
from scratchnn.models.base import Model
from scratchnn.models.classifier import Classifier
from scratchnn.models.peeky import PeekySeq2seq
from scratchnn.models.regressor import Regressor
from scratchnn.models.repeat import RepeatSeq2seq
from scratchnn.models.residual import ResidualSeq2seq
from scratchnn.models.rnnlm import BetterRnnlm, BetterRnnlmGen, Rnnlm, RnnlmGen, SimpleRnnlm
from scratchnn.models.seq2seq import Seq2seq
from scratchnn.models.tagger import Tagger
from scratchnn.models.transformer import TransformerLM, TransformerSeq2seq

MODELS: dict[str, Any] = {
    model.__name__: model
    for model in (
        *(Seq2seq, PeekySeq2seq, AttentionSeq2seq, ResidualSeq2seq, RepeatSeq2seq, Tagger),
        *(SimpleRnnlm, Rnnlm, BetterRnnlm, RnnlmGen, BetterRnnlmGen),
        *(Classifier, Regressor, TransformerLM, TransformerSeq2seq),
    )
}


def blueprint_of(model: Any) -> dict[str, Any]:
    """Describe the model in JSON's types, and check that the description builds it again."""
    if not isinstance(model, Model):
        raise InputError("save needs a subclass of Model. For any other class, use save_params")
    classes: list[type] = []
    if type(model) in MODELS.values():
        dtype = np.dtype(working_type(model.params[0]))
        args, keywords = tuple[Any, ...](), model.config | {"dtype": dtype.name}
    else:
        classes.append(type(model))
        args, keywords = model.constructed_with.args, model.constructed_with.keywords
    blueprint = {
        "model": type(model).__name__,
        "arguments": _encoded(list(args), classes),
        "config": _encoded(keywords, classes),
        "own_classes": sorted({kind.__name__ for kind in classes}),
    }
    if _layout(build(blueprint, classes, MAX_WEIGHTS)) != _layout(model):
        raise InputError(
            "a layer, a weight's shape or a tie has been changed since the model was built, so "
            "its constructor would not give it again. Make the change in the __init__ of a "
            "subclass, or use save_params"
        )
    return blueprint


def build(blueprint: dict[str, Any], classes: Sequence[type], weights: int) -> Model:
    """Build the model with weights that are yet to be filled. The file holds `weights` numbers."""
    given = {kind.__name__: kind for kind in classes}
    if missing := [name for name in blueprint["own_classes"] if name not in given]:
        raise InputError(
            f"it needs your own {', '.join(missing)}, and a model file holds no code. Call "
            f"load(path, classes=[{', '.join(missing)}]), or give a script "
            f"--cell FILE.py:{missing[0]}"
        )
    name = blueprint["model"]
    is_own = name in blueprint["own_classes"]  # its constructor may build layers and drop them
    args, keywords = _decoded(blueprint["arguments"], given), _decoded(blueprint["config"], given)
    with to_be_loaded(MAX_WEIGHTS if is_own else weights), keeping_the_random_state():
        return (given if is_own else MODELS)[name](*args, **keywords)


def _layout(model: Model) -> Any:
    kinds = [type(layer) for layer in walk(model) if not isinstance(layer, SoftmaxWithLoss)]
    return kinds, [param.shape for param in model.params], find_ties(model.params)


def _encoded(value: Any, classes: list[type]) -> Any:
    """Turn a constructor's argument into JSON's types. A class is replaced by its name."""
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.floating)):
        return np.dtype(value).name
    if isinstance(value, type):
        classes.append(value)
        return {"class": value.__name__}
    if isinstance(value, list | tuple):
        return [_encoded(item, classes) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: _encoded(item, classes) for key, item in value.items()}
    if value is None or isinstance(value, str | int | float | np.number | np.bool_):
        return value
    raise InputError(
        f"the model's constructor was given a {type(value).__name__}, but a model file can hold "
        "only numbers, strings, lists and the names of classes. Pass sizes, or use save_params"
    )


def _decoded(value: Any, classes: dict[str, type]) -> Any:
    if isinstance(value, list):
        return [_decoded(item, classes) for item in value]
    if isinstance(value, dict) and list(value) == ["class"]:
        return classes[value["class"]]
    if isinstance(value, dict):
        return {key: _decoded(item, classes) for key, item in value.items()}
    return value


@contextlib.contextmanager
def keeping_the_random_state() -> Iterator[None]:
    """A constructor may draw from `np.random`, but saving must not change a seeded run."""
    state = np.random.get_state()
    try:
        yield
    finally:
        np.random.set_state(state)
