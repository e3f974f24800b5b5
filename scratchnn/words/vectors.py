"""Words together with their vectors, and the text file that other programs read them from."""

import difflib
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from scratchnn.backend import Array, to_cpu, to_device
from scratchnn.errors import InputError
from scratchnn.layers.shapes import expect_shape
from scratchnn.storage.atomic import write_atomically
from scratchnn.text.files import read_documents
from scratchnn.words.similarity import cos_similarity, nearest, normalize

FILE_NAME = "vectors.txt"  # inside a run's folder


class WordVectors:
    """Row i of `matrix`, (V, D), is the vector of `words[i]`."""

    def __init__(self, words: Sequence[str], matrix: Array) -> None:
        expect_shape("the matrix of word vectors", matrix, len(words), "D")
        self.words, self.matrix = list(words), to_cpu(matrix)
        self.ids = {word: index for index, word in enumerate(self.words)}

    def find(self, word: str) -> int | None:
        """The word's row. If the word is not there as it is written, we try it in lower case."""
        word = unicodedata.normalize("NFC", word)
        return self.ids.get(word, self.ids.get(word.lower()))

    def row_of(self, word: str) -> int:
        if (row := self.find(word)) is None:
            like = difflib.get_close_matches(word.lower(), self.words, 3)
            hint = f" These are spelled like it: {', '.join(like)}" if like else ""
            raise InputError(f"{word!r} has no vector: it was rare or missing in the text.{hint}")
        return row

    def similar(self, word: str, top: int = 10) -> list[tuple[str, float]]:
        """The words that are most like this one, with their cosines."""
        row = self.row_of(word)
        return [(self.words[k], x) for k, x in nearest(self.matrix[row], self.matrix, top, [row])]

    def analogy(self, a: str, b: str, c: str, top: int = 10) -> list[tuple[str, float]]:
        """a is to b as c is to what? Return the words near b - a + c, with their cosines."""
        rows = [self.row_of(word) for word in (a, b, c)]
        va, vb, vc = normalize(self.matrix[rows])
        return [(self.words[k], x) for k, x in nearest(vb - va + vc, self.matrix, top, rows)]

    def agreement(self, ratings: Iterable[tuple[str, str, float]]) -> tuple[float, int]:
        """Return the Spearman correlation of our cosines with people's ratings of pairs of words.

        Also return the number of pairs that counted. A pair with an unknown word does not.
        """
        pairs = [(self.find(a), self.find(b), rating) for a, b, rating in ratings]
        scored = [
            (cos_similarity(self.matrix[i], self.matrix[j]), rating)
            for i, j, rating in pairs
            if i is not None and j is not None
        ]
        if len(scored) < 3:
            raise InputError(f"only {len(scored)} of the rated pairs have vectors for both words")
        cosines, people = np.array(scored).T
        return float(np.corrcoef(_ranks(cosines), _ranks(people))[0, 1]), len(scored)

    def copy_into(self, embedding: Array, tokens: Sequence[str]) -> int:
        """Start an embedding matrix from these vectors, and return how many tokens had one.

        The vectors are scaled to the size of the random rows that they replace.
        """
        expect_shape("the embedding", embedding, len(tokens), self.matrix.shape[1])
        found = {k: row for k, token in enumerate(tokens) if (row := self.find(token)) is not None}
        if found:
            weights, vectors = to_cpu(embedding).copy(), self.matrix[list(found.values())]
            weights[list(found)] = vectors * (weights.std() / vectors.std())
            embedding[...] = to_device(weights)
        return len(found)

    def save(self, path: str | Path) -> None:
        """Write word2vec's text format: a line with V and D, then each word with its numbers."""
        if spaced := [word for word in self.words if word.split() != [word]]:
            raise InputError(f"a word in this format cannot hold a space, as {spaced[0]!r} does")
        layout = "%s" + " %.6g" * self.matrix.shape[1]
        rows = zip(self.words, self.matrix.tolist(), strict=True)
        lines = ["{} {}".format(*self.matrix.shape), *(layout % (word, *row) for word, row in rows)]
        write_atomically(path, "\n".join([*lines, ""]).encode())

    @classmethod
    def load(cls, path: str | Path, encoding: str = "utf-8") -> Self:
        """Read such a file, or a run's folder. The first line may be missing, as in GloVe's."""
        path = Path(path) / FILE_NAME if Path(path).is_dir() else Path(path)
        name, text = read_documents(path, encoding)[0]
        lines = [(k, line.strip()) for k, line in enumerate(text.split("\n"), 1) if line.strip()]
        sizes = lines[0][1].split() if lines else []
        has_sizes = len(sizes) == 2 and all(map(str.isdecimal, sizes))
        words, rows = [], list[np.ndarray]()
        for number, line in lines[has_sizes:]:
            word, _, numbers = line.replace("\t", " ").partition(" ")
            try:
                row = np.array(numbers.split(), np.float32)
            except ValueError as error:
                raise InputError(f"{name}, line {number}: {error}") from error
            width = len(rows[0]) if rows else len(row) or 1
            if len(row) != width or not np.isfinite(row).all():
                raise InputError(f"{name}, line {number}: expected a word and {width} number(s)")
            words.append(word)
            rows.append(row)
        if not rows or (has_sizes and int(sizes[0]) != len(rows)):
            raise InputError(f"{name} is not complete: it has only {len(rows):,} vectors")
        return cls(words, np.stack(rows))


def _ranks(values: np.ndarray) -> np.ndarray:
    """Each value's place in sorted order. Equal values share the mean of their places."""
    in_order = np.sort(values)
    return (in_order.searchsorted(values, "left") + in_order.searchsorted(values, "right")) / 2
