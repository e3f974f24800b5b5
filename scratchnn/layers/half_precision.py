"""Weights that are stored in 16 bits, as those of most published models are.

They take half the memory, and are read twice as fast. All arithmetic is still done in float32,
which can hold every 16-bit number exactly. But a training step is often smaller than the gap
between two 16-bit numbers, so a weight has to be widened before it is trained.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from scratchnn.backend import Array
from scratchnn.layers.children import walk
from scratchnn.layers.freezing import trainable
from scratchnn.layers.tied import distinct, find_ties
from scratchnn.layers.weight_lists import all_lists, own_lists


def working_type(W: Array) -> Any:
    """The type in which a layer with this weight computes."""
    return np.float32 if W.itemsize == 2 else W.dtype


def replace_weights(model: Any, weights: Sequence[Array]) -> None:
    """Give the model these arrays in place of `distinct(model.params)`. Ties are kept."""
    params = model.params
    new = {id(old): W for old, W in zip(distinct(params), weights, strict=True)}
    for index, (original, is_transposed) in find_ties(params).items():
        W = new[id(params[original])]
        new[id(params[index])] = W.T if is_transposed else W
    for layer in walk(model):
        own, _ = own_lists(layer)
        own[:] = [new.get(id(W), W) for W in own]


def widen_for_training(model: Any) -> None:
    """Turn the 16-bit weights that are not frozen into float32."""
    narrow = {id(W) for W in trainable(*all_lists(model))[0] if W.itemsize == 2}
    if narrow:
        weights = distinct(model.params)
        replace_weights(model, [W.astype("f", "C") if id(W) in narrow else W for W in weights])
