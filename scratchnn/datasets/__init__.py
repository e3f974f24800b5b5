"""Data. `spiral`, `sequence`, `ptb` and `aozorabunko` are the loaders that the book has."""

from scratchnn.datasets import aozorabunko, ptb, sequence, spiral

__all__ = ["aozorabunko", "ptb", "sequence", "spiral"]
