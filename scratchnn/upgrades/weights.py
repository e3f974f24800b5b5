"""Converting old model files and lists of weights."""

from typing import Any

import numpy as np

from scratchnn.layers.children import walk
from scratchnn.layers.scaling import Standardize
from scratchnn.layers.tied import distinct


def upgrade_model_header(header: dict[str, Any]) -> dict[str, Any]:
    """Give the entries that later formats added the values that mean "not used"."""
    added: dict[str, Any] = {
        "writer": {"by_item": False, "seen": None},  # in format 3
        "translator": {"style": {}, "lexicon": None},  # in formats 3 and 4
    }
    filled = {key: entries | header[key] for key, entries in added.items() if key in header}
    return {"arguments": [], "own_classes": []} | header | filled  # these two came in format 5


def upgrade_weights(weights: list[np.ndarray], model: Any) -> list[np.ndarray]:
    """Before format 5, a Regressor did not scale its data. Add a scaling that changes nothing."""
    scalings = [layer for layer in walk(model) if isinstance(layer, Standardize)]
    if not weights or len(weights) + 2 * len(scalings) != len(distinct(model.params)):
        return weights
    sizes, dtype = [len(layer.params[0]) for layer in scalings], weights[0].dtype
    return weights + [np.full(size, value, dtype) for size in sizes for value in (0, 1)]
