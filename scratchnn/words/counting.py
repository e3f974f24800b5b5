"""Word vectors by counting. Words that have like neighbours tend to have like meanings."""

import numpy as np

from scratchnn.layers.indices import check_range


def create_co_matrix(corpus: np.ndarray, vocab_size: int, window_size: int = 1) -> np.ndarray:
    """C[i, j] is how often word j is at most `window_size` places from word i. C is (V, V)."""
    ids = check_range("token ids", corpus, vocab_size).astype(np.int64)
    counts, one = np.zeros(vocab_size * vocab_size, np.int32), np.int32(1)
    for distance in range(1, window_size + 1):
        left, right = ids[:-distance], ids[distance:]
        np.add.at(counts, left * vocab_size + right, one)
        np.add.at(counts, right * vocab_size + left, one)
    return counts.reshape(vocab_size, vocab_size)


def ppmi(C: np.ndarray, verbose: bool = False, eps: float = 1e-8) -> np.ndarray:
    """Positive pointwise mutual information: how much more often two words meet than by chance.

        ppmi[i, j] = max(0, log2(p(i, j) / (p(i) * p(j))))

    The book's version is slow, and has `verbose` to show its progress. Here it is ignored.
    """
    total, of_word = C.sum(dtype=float), C.sum(axis=0, dtype=float)
    i, j = np.nonzero(C)  # everywhere else the result is 0
    M = np.zeros(C.shape, np.float32)
    M[i, j] = np.maximum(np.log2(C[i, j] * total / (of_word[i] * of_word[j]) + eps), 0)
    return M


def truncated_svd(M: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return U, (V, size), and S, (size,): the largest parts of M = U @ diag(S) @ V.T.

    A full SVD of a large matrix takes very long. But multiplying random vectors by M a few times
    turns them towards its most important directions, and we need the SVD only within those.
    """
    Q = np.random.randn(M.shape[1], size + 20).astype(M.dtype)
    for factor in (M, M.T, M, M.T, M):
        Q, _ = np.linalg.qr(factor @ Q)  # QR keeps the vectors from all becoming the same
    U, S, _ = np.linalg.svd(Q.T @ M, full_matrices=False)
    return (Q @ U)[:, :size], S[:size]
