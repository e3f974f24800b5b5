"""Hashes of a training text, kept in the model file: enough to know a copy, not to list them."""

import base64
import zlib
from dataclasses import dataclass

import numpy as np

from scratchnn.text.items import lines_of

MAX_TEXT = 5_000_000  # characters. These models cannot learn more than that by heart
MAX_STRETCHES = 50_000
STRETCH = 32  # characters; a power of 2


def _item_hashes(items: list[str]) -> np.ndarray:
    return np.array([zlib.crc32(item.encode(errors="replace")) for item in items], "<u4")


def _stretch_hashes(text: str, every: int) -> np.ndarray:
    """Of each STRETCH characters in a row; but only the hashes that divide by `every`."""
    hashes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.uint64)
    width = 1
    while width < STRETCH:  # the hashes of two stretches make that of one twice as long
        hashes = (hashes[:-width] * np.uint64(0x9E3779B97F4A7C15)) ^ hashes[width:]
        hashes ^= hashes >> np.uint64(29)
        width *= 2
    return (hashes[hashes % every == 0] >> np.uint64(32)).astype("<u4")


@dataclass
class Fingerprints:
    hashes: str  # 32 bits each, in base 64
    every: int  # one in so many stretches of running text has its hash here. 0: a list's items

    @classmethod
    def of(cls, text: str, by_item: bool) -> Fingerprints | None:
        if len(text) > MAX_TEXT:
            return None
        every = 0 if by_item else len(text) // MAX_STRETCHES + 1
        hashes = _item_hashes(lines_of(text)) if by_item else _stretch_hashes(text, every)
        return cls(base64.b64encode(np.unique(hashes).tobytes()).decode(), every)

    def _known(self, hashes: np.ndarray) -> np.ndarray:
        return np.isin(hashes, np.frombuffer(base64.b64decode(self.hashes), "<u4"))

    def count_copies(self, items: list[str]) -> int:
        return int(self._known(_item_hashes(items)).sum())

    def share_recited(self, samples: list[str]) -> float:
        """About how much of the samples stands in the training text, word for word."""
        known = self._known(np.concatenate([_stretch_hashes(s, self.every) for s in samples]))
        return float(known.mean()) if len(known) >= 3 else 0.0
