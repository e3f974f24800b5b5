"""Choosing tokens one after another. A model is known here only as a `Step`."""

from collections.abc import Callable
from typing import Any

from scratchnn.backend import Array

Step = Callable[[Any, Array], tuple[Array, Any]]  # state, ids (N,) -> scores (N, V), next state
