"""Data. `sequence`, `ptb` and `aozorabunko` are the loaders that readers of the book know."""

from scratchnn.datasets import aozorabunko, ptb, sequence

__all__ = ["aozorabunko", "ptb", "sequence"]
