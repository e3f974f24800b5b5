"""Checking all of the data once, before training, so that a mistake is named by its row."""

from typing import Any

import numpy as np

from scratchnn.backend import to_cpu
from scratchnn.layers.indices import PADDING, check_range, refuse_if_any
from scratchnn.models.base import Model, count_targets


def check_data(model: Any, x: Any, t: Any, kind: str = "training") -> None:
    """Refuse numbers that are not finite, ids that are out of range, and missing labels."""
    x, t = to_cpu(x), to_cpu(t)
    for name, values in (("inputs", x), ("targets", t)):
        if values.dtype.kind == "f":
            refuse_if_any(~np.isfinite(values), values, f"the {kind} {name} must be finite numbers")
    if isinstance(model, Model) and model.vocab_size:
        check_range(f"the {kind} inputs", x, model.vocab_size, ignore=PADDING)
        check_range(f"the {kind} targets", t, model.target_vocab_size, ignore=PADDING)


def check_labels(model: Any, t: Any, kind: str = "training") -> None:
    """With labels of -1 and +1, a softmax loss would take -1 for padding and lose that class."""
    t = to_cpu(t)
    if t.size == len(np.atleast_1d(t)) and t.dtype.kind == "i":
        is_padding = t == PADDING
        if is_padding.any() and not count_targets(model, np.full(1, PADDING)):
            refuse_if_any(is_padding, t, f"the {kind} labels must be classes numbered from 0")
