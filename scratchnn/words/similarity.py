"""Comparing word vectors by the angle between them. These functions have the book's names."""

from collections.abc import Collection, Mapping

import numpy as np

from scratchnn.backend import Array, to_cpu


def normalize(x: Array, eps: float = 1e-8) -> np.ndarray:
    """Scale a vector, or each row of a matrix, to length 1."""
    x = to_cpu(x)
    x = x.astype(np.result_type(x.dtype, np.float32))
    return x / (np.sqrt((x * x).sum(axis=-1, keepdims=True)) + eps)


def cos_similarity(x: Array, y: Array, eps: float = 1e-8) -> float:
    """The cosine of the angle: 1 for the same direction, 0 for a right angle, -1 for opposites."""
    return float(normalize(x, eps) @ normalize(y, eps))


def nearest(
    vector: Array, matrix: Array, top: int, leave_out: Collection[int]
) -> list[tuple[int, float]]:
    """The `top` rows of the matrix that are most like the vector, with their cosines."""
    cosines = normalize(matrix) @ normalize(vector)
    order = np.argsort(-cosines, kind="stable")[: top + len(leave_out)].tolist()
    return [(row, float(cosines[row])) for row in order if row not in leave_out][:top]


def most_similar(
    query: str,
    word_to_id: Mapping[str, int],
    id_to_word: Mapping[int, str],
    word_matrix: Array,
    top: int = 5,
) -> None:
    """Print the words that are most like `query`."""
    if _are_known([query], word_to_id):
        print(f"\nwords like {query}:")
        row = word_to_id[query]
        _show(nearest(word_matrix[row], word_matrix, top, [row]), id_to_word)


def analogy(
    a: str,
    b: str,
    c: str,
    word_to_id: Mapping[str, int],
    id_to_word: Mapping[int, str],
    word_matrix: Array,
    top: int = 5,
    answer: str | None = None,
) -> None:
    """Print the words near b - a + c. If you give the `answer`, its cosine is printed too."""
    if _are_known([a, b, c, answer or a], word_to_id):
        print(f"\n{a} is to {b} as {c} is to:")
        rows, matrix = [word_to_id[word] for word in (a, b, c)], to_cpu(word_matrix)
        vector = matrix[rows[1]] - matrix[rows[0]] + matrix[rows[2]]
        _show(nearest(vector, matrix, top, rows), id_to_word)
        if answer:
            print(
                f" the answer, {answer}: {cos_similarity(vector, matrix[word_to_id[answer]]):.3f}"
            )


def _are_known(words: list[str], word_to_id: Mapping[str, int]) -> bool:
    """As in the book, an unknown word gets a line of output and is not an error."""
    for word in words:
        if word not in word_to_id:
            print(f"{word} is not in the vocabulary")
            return False
    return True


def _show(found: list[tuple[int, float]], id_to_word: Mapping[int, str]) -> None:
    for row, cosine in found:
        print(f" {id_to_word[row]}: {cosine:.3f}")
