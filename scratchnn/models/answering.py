"""Any decoder's forward pass as a `Step`, for greedy decoding and beam search."""

from typing import Any

import numpy as np

from scratchnn.backend import Array, concatenate, to_cpu, to_device
from scratchnn.decoding import Step
from scratchnn.layers.indices import check_range
from scratchnn.layers.stepping import can_resume, stepper


def answer_step(decoder: Any, encoded: Any, lengths: Array | None) -> tuple[Step, Any]:
    """The step and its first state, which holds the question too: a beam reorders its rows."""
    resumes = can_resume(decoder)
    read = stepper(decoder, _last_scores, resumes=resumes)

    def step(state: Any, ids: Array) -> tuple[Array, Any]:
        states, *question = state
        scores, states = read(states, ids[:, None], *question)
        return scores, (states, *question)

    def step_from_the_start(state: Any, ids: Array) -> tuple[Array, Any]:
        so_far, *question = state
        so_far = ids[:, None] if so_far is None else concatenate(so_far, ids[:, None])
        return read(None, so_far, *question)[0], (so_far, *question)

    first = None, encoded, None if lengths is None else to_device(lengths)
    return step if resumes else step_from_the_start, first


def _last_scores(decoder: Any, xs: Array, encoded: Any, lengths: Array | None) -> Array:
    decoder.source_lengths = lengths
    return decoder.forward(xs, encoded)[:, -1]


def start_ids(start_id: Any, N: int, V: int = 0) -> np.ndarray:
    return check_range("start_id", to_cpu(start_id).reshape(1).repeat(N), V or 2**31)
