"""The log probability that a language model gives to each token of a text, but the first."""

import math
from collections.abc import Sequence

import numpy as np

from scratchnn.backend import Array, to_cpu, to_device, xp
from scratchnn.layers.activations import log_softmax
from scratchnn.layers.indices import pad
from scratchnn.models.inference import scorer
from scratchnn.models.language import LanguageModel

WINDOW = 1024  # tokens in one forward pass


def log_probabilities(model: LanguageModel, ids: np.ndarray, rows: int = 1) -> np.ndarray:
    """Score one text. Cutting it into several `rows` is faster, but each row starts cold."""
    ids = ids.astype(int)
    if len(ids) < 2:
        return np.empty(0, np.float32)
    if model.context:
        return _in_overlapping_windows(model, ids)
    return _as_one_row(model, ids) if rows == 1 else _in_rows(model, ids, rows)


def log_probabilities_of_rows(model: LanguageModel, rows: Sequence[Sequence[int]]) -> np.ndarray:
    """Score several short texts at once. The result is (N, T), and is 0 after a row's end."""
    ids = pad(rows, value=0).astype(int)
    if 0 < model.context < ids.shape[1] - 1:
        log_p = np.stack([_in_overlapping_windows(model, row) for row in ids])
    else:
        log_p = to_cpu(scorer(model, _predict_targets)(ids[:, :-1], ids[:, 1:]))
    return log_p * (np.arange(1, ids.shape[1]) < np.array([len(row) for row in rows])[:, None])


def _as_one_row(model: LanguageModel, ids: np.ndarray) -> np.ndarray:
    """Read with `step`, as sampling does, so that every layer sees all of the text so far."""
    read, state, pieces = model.new_reader(), None, []
    xs, ts = ids[None, :-1], ids[None, 1:]
    for start in range(0, xs.shape[1], WINDOW):
        scores, state = read(state, xs[:, start : start + WINDOW])
        pieces.append(to_cpu(_of_targets(scores, ts[:, start : start + WINDOW]))[0])
    return np.concatenate(pieces)


def _in_rows(model: LanguageModel, ids: np.ndarray, rows: int) -> np.ndarray:
    """Read as training does: the stateful layers carry their state from window to window."""
    count, T, score = len(ids) - 1, WINDOW // rows, scorer(model, _predict_targets)
    padded = np.pad(ids, (0, -count % rows))
    xs, ts = padded[:-1].reshape(rows, -1), padded[1:].reshape(rows, -1)
    windows = [np.s_[:, start : start + T] for start in range(0, xs.shape[1], T)]
    return np.hstack([to_cpu(score(xs[window], ts[window])) for window in windows]).ravel()[:count]


def _in_overlapping_windows(model: LanguageModel, ids: np.ndarray) -> np.ndarray:
    """For a Transformer. The windows overlap, so every token has half a context behind it."""
    count, score = len(ids) - 1, scorer(model, _predict_targets)
    T, log_p = min(model.context, count), np.empty(count, np.float32)
    starts = np.array([*range(0, count - T, max(T // 2, 1)), count - T])
    batches = np.array_split(starts, math.ceil(len(starts) / max(WINDOW // T, 1)))
    for batch in reversed(batches):  # an earlier window sees more of a token's past, so it wins
        positions = batch[:, None] + np.arange(T)
        found = to_cpu(score(ids[positions], ids[positions + 1]))
        for row in reversed(range(len(positions))):
            log_p[positions[row]] = found[row]
    return log_p


def _predict_targets(model: LanguageModel, xs: Array, ts: Array) -> Array:
    return _of_targets(model.predict(xs), ts)


def _of_targets(scores: Array, ts: Array) -> Array:
    """Map scores, (N, T, V), and targets, (N, T), to the targets' log probabilities, (N, T)."""
    return log_softmax(scores)[xp.arange(len(ts))[:, None], xp.arange(ts.shape[1]), to_device(ts)]
