"""Data: `sequence` is the book's loader, and `tasks` lists the arithmetic chapter's problems."""

from scratchnn.datasets import sequence

__all__ = ["sequence"]
