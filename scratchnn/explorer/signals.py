"""Every unit's state and gates at every token, and the units that follow something readable."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from scratchnn.backend import to_cpu
from scratchnn.errors import InputError
from scratchnn.layers.book_style import fresh_copy
from scratchnn.layers.children import walk
from scratchnn.layers.gru import GRUCell
from scratchnn.layers.lstm import LSTMCell
from scratchnn.layers.mode import Mode, in_mode
from scratchnn.layers.recurrent import TimeRecurrent
from scratchnn.models.language import LanguageModel

# What a cell's forward leaves in its cache, by place.
CACHED: dict[Any, dict[str, int]] = {
    LSTMCell: {"tanh(c)": 5, "forget gate": 0, "input gate": 2, "output gate": 3, "candidate": 1},
    GRUCell: {"update gate": 0, "reset gate": 1, "candidate": 2},
}
# The stretches of text where a feature is on, and whether it counts up along them.
FEATURES = {
    "inside quotation marks": (r"""(?<!\S)"[^"\n]*|“[^”\n]*|「[^」]*|‘(?:[^’\n]|’\w)*""", False),
    "inside brackets": (r"[(\[][^)\]]*", False),
    "position in the line": (r".+", True),
    "position in the word": (r"[^\W\d_]+", True),
}
BEST = 3  # units to list for each feature


def record(model: LanguageModel, ids: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """By name, each signal just after each token is read, (T, H); and the scores, (T, V)."""
    signals, twin = {}, fresh_copy(model)
    with in_mode(Mode.EVALUATION):  # in this mode, the layers keep their gates in their caches
        scores = twin.predict(ids[None])
    layers = [layer for layer in walk(twin) if isinstance(layer, TimeRecurrent)]
    if not layers:
        raise InputError(
            "the explorer shows states and gates, and this model has no recurrent layer"
        )
    for number, layer in enumerate(layers, 1):
        hs, caches = layer.cache.hs, layer.cache.cell_caches
        signals[f"layer {number}, h"] = to_cpu(hs)[0]
        for name, place in CACHED.get(layer.cell, {}).items():
            signals[f"layer {number}, {name}"] = to_cpu(caches[place])[0]
    return signals, to_cpu(scores)[0]


def features(pieces: Sequence[str]) -> dict[str, np.ndarray]:
    """Things that a reader can see, just after each token."""
    text, last = "".join(pieces), np.cumsum([len(piece) for piece in pieces]) - 1
    found = {}
    for name, (pattern, counts) in FEATURES.items():
        values = np.zeros(len(text) + 1)
        for match in re.finditer(pattern, text):
            values[match.start() : match.end()] = np.arange(len(match[0])) + 1 if counts else 1
        found[name] = values[last]
    return found


def trackers(signals: dict[str, np.ndarray], pieces: Sequence[str]) -> list[dict[str, Any]]:
    """For each feature that varies in this text, the units whose states best correlate with it."""
    names = [name for name in signals if name.endswith((", h", "(c)"))]
    states, found = _standardised(np.stack([signals[name] for name in names], axis=1)), []
    for feature, values in features(pieces).items():
        if values.std() > 0:
            r = np.tensordot(_standardised(values), states, 1) / len(values)  # (signals, H)
            for place in np.argsort(-abs(r), axis=None)[:BEST]:
                k, unit = divmod(int(place), r.shape[1])
                found.append(
                    {"feature": feature, "signal": names[k], "unit": unit, "r": r[k, unit]}
                )
    return found


def _standardised(x: np.ndarray) -> np.ndarray:
    return (x - x.mean(axis=0)) / (x.std(axis=0) + 1e-6)
