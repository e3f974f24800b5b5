"""Choosing tokens one after another. A model is known here only as a `Step`."""

from collections.abc import Callable
from typing import Any

from scratchnn.backend import Array

# A step takes a state and one token id for each row, (N,). It returns the scores of the next
# token, (N, V), and the next state. A model makes one from its layers' `step` methods.
type Step = Callable[[Any, Array], tuple[Array, Any]]
