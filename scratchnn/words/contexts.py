"""From a text to the examples that word vectors are learned from. A corpus is one row of ids."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from scratchnn.backend import to_cpu
from scratchnn.errors import InputError
from scratchnn.layers.indices import check_range


def preprocess(text: str) -> tuple[np.ndarray, dict[str, int], dict[int, str]]:
    """The book's simple tokenizer. Return the corpus, word_to_id and id_to_word."""
    words = text.lower().replace(".", " .").split()
    word_to_id = {word: index for index, word in enumerate(dict.fromkeys(words))}
    return np.array([word_to_id[word] for word in words]), word_to_id, dict(enumerate(word_to_id))


def create_contexts_target(
    corpus: np.ndarray, window_size: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Return the words on both sides of each word, (N, 2·window_size), and that word, (N,)."""
    if not 0 < 2 * window_size < len(corpus):
        raise InputError(f"a window of {window_size} does not fit {len(corpus):,} words")
    windows = sliding_window_view(to_cpu(corpus), 2 * window_size + 1)
    return np.delete(windows, window_size, axis=1), windows[:, window_size].copy()


def convert_one_hot(corpus: np.ndarray, vocab_size: int) -> np.ndarray:
    """Give the ids one more axis, of size V, which is 1 at the id and 0 elsewhere."""
    ids = check_range("token ids", corpus, vocab_size)
    return (ids[..., None] == np.arange(vocab_size)).astype(np.int32)


def subsample(corpus: np.ndarray, threshold: float) -> np.ndarray:
    """Leave out frequent words at random. Their neighbours say little, and they take most time.

    A word that makes up the share f of the text is kept with the probability sqrt(threshold / f).
    """
    shares = np.bincount(corpus) / len(corpus)
    return corpus[np.random.random(len(corpus)) < np.sqrt(threshold / shares[corpus])]
