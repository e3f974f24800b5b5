"""Short strings as rows of character ids, all padded to one width."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from scratchnn.errors import InputError


def characters_in(texts: Iterable[str]) -> str:
    """Each character once, in order of first appearance."""
    return "".join(dict.fromkeys("".join(texts)))


@dataclass(frozen=True)
class FixedWidth:
    characters: str  # the vocabulary: a character's id is its place here
    width: int
    padding: str = " "  # spaces go on the right; "0" goes on the left
    reverse: bool = False  # the padded text is read backwards
    start: str = ""  # a start token to put in front

    def pad(self, text: str) -> str:
        return (
            text.ljust(self.width) if self.padding == " " else text.rjust(self.width, self.padding)
        )

    def unpad(self, text: str) -> str:
        return (
            text.rstrip(" ") if self.padding == " " else text.lstrip(self.padding) or self.padding
        )

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """(len(texts), len(start) + width) ids."""
        ids = {character: index for index, character in enumerate(self.characters)}
        for text in texts:
            if len(text) > self.width:
                raise InputError(
                    f"{text[:40]!r} is too long: this model reads at most {self.width} characters"
                )
            if not ids.keys() >= set(text):
                unknown = ", ".join(repr(c) for c in characters_in(text) if c not in ids)
                raise InputError(
                    f"{text!r} has characters that the model has never seen: {unknown}"
                )
        direction = -1 if self.reverse else 1
        joined = "".join(self.start + self.pad(text)[::direction] for text in texts)
        flat = np.fromiter(map(ids.__getitem__, joined), np.int32, len(joined))
        return flat.reshape(len(texts), len(self.start) + self.width)

    def decode(self, ids: np.ndarray) -> list[str]:
        """Rows of ids, with no start token, back to text with no padding."""
        rows = ids[:, :: -1 if self.reverse else 1].tolist()
        return [self.unpad("".join([self.characters[i] for i in row])) for row in rows]
