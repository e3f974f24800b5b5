"""Using a trained network without changing it: decoding with `step`, and scoring with `forward`.

Both are replayed where that is allowed (backend/replay.py). A replay gives the same results
without running the layers' Python, so you can ignore it on a first reading.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from scratchnn.backend import Array, to_cpu
from scratchnn.backend.replay import can_replay, kept_replay
from scratchnn.layers.book_style import fresh_copy, inference_on_copy
from scratchnn.layers.children import walk
from scratchnn.layers.indices import already_checked, check_range
from scratchnn.layers.mode import inference
from scratchnn.layers.stateful import stateful_layers
from scratchnn.layers.stepping import run_step


def step_function(network: Any) -> Callable[..., tuple[Array, Any]]:
    """Return the network's `step` as a function (state, xs) -> (scores, state), in inference mode.

    For a decoder, the function also takes the encoder's output and the questions' lengths.
    """
    layers = walk(network)
    if not can_replay(layers, is_decoding=True):
        return functools.partial(_step, network)
    return kept_replay(layers, _step_without_checks)


def _step(network: Any, state: Any, xs: Array, encoded: Any = None, lengths: Any = None) -> Any:
    more = () if encoded is None else (encoded,)
    with inference():
        return run_step(network, xs, state, *more, lengths=lengths)


def _step_without_checks(*args: Any) -> Any:
    with already_checked():
        return _step(*args)


def scorer(network: Any, score: Callable[..., Any]) -> Callable[..., Any]:
    """Return `score(network, *batch)` as a function of the batch, in inference mode.

    It runs on a copy of the network, whose stateful layers start fresh and then carry their state
    from one batch to the next, as they do in training.
    """
    layers, states = walk(network), None
    if not can_replay(layers):
        return functools.partial(_in_inference, score, fresh_copy(network))
    replay = kept_replay(layers, _with_states_as_arguments(score))

    def replay_next(*batch: Any) -> Any:
        nonlocal states
        result, states = replay(states, *batch)
        return result

    return replay_next


def _in_inference(score: Callable[..., Any], *args: Any) -> Any:
    with inference():
        return score(*args)


@functools.cache
def _with_states_as_arguments(score: Callable[..., Any]) -> Callable[..., Any]:
    """A replay sees only its arguments, so the carried states have to go in and come out."""

    def run(network: Any, states: Any, *batch: Any) -> Any:
        with inference_on_copy(network) as twin, already_checked():
            stateful = stateful_layers(twin)
            for layer, state in zip(stateful, states or (), strict=False):
                layer.state = state
            return score(twin, *batch), [layer.state for layer in stateful]

    return run


def start_ids(start_id: Any, N: int, V: int = 0) -> np.ndarray:
    """Return `start_id` once for each of N rows. V is 0 if the vocabulary is not known."""
    return check_range("start_id", to_cpu(start_id).reshape(1).repeat(N), V or 2**31).astype(int)
