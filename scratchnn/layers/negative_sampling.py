"""Negative sampling: a cheap loss that takes the place of a softmax over all V words.

Instead of "which word is it?", we ask "is it this word?". The answer should be yes for the target,
and no for a few words drawn at random, the negative samples:

    loss = -log sigmoid(h · W[target]) - sum over the samples k of log sigmoid(-h · W[k])
"""

import numpy as np

from scratchnn.backend import Array, fused, matmul, sum_by_id, to_cpu, to_device, xp
from scratchnn.errors import InputError
from scratchnn.layers.activations import sigmoid
from scratchnn.layers.base import Layer
from scratchnn.layers.binary_cross_entropy import SigmoidWithLoss
from scratchnn.layers.embedding import Embedding
from scratchnn.layers.indices import take_indices
from scratchnn.layers.mode import keeps_cache


class UnigramSampler:
    """Draws words in proportion to count ** power. A power below 1 favours the rare words."""

    def __init__(self, corpus: Array, power: float, sample_size: int) -> None:
        weights = np.bincount(to_cpu(corpus)) ** float(power)
        if np.count_nonzero(weights) < 2:
            raise InputError("negative sampling needs a corpus of at least two different words")
        self.word_p, self.sample_size = weights / weights.sum(), sample_size
        self._ends = self.word_p.cumsum()  # the probabilities, laid end to end

    def draw(self, *shape: int) -> np.ndarray:
        return self._ends.searchsorted(np.random.random(shape) * self._ends[-1], "right")

    def get_negative_sample(self, target: Array) -> np.ndarray:
        """Return (N, sample_size) ids. Row n never holds `target[n]`."""
        samples = self.draw(len(target), self.sample_size)
        while (is_target := samples == to_cpu(target)[:, None]).any():
            samples[is_target] = self.draw(int(is_target.sum()))
        return samples


class EmbeddingDot(Layer):
    """Maps h, (N, H), and ids, (N,), to the scores h[n] · W[ids[n]], (N,)."""

    def __init__(self, W: Array) -> None:
        self.embed = Embedding(W)

    def forward(self, h: Array, idx: Array) -> Array:
        vectors = self.embed.forward(idx)
        h = self.embed.check_input("h", h, *vectors.shape)
        if keeps_cache():
            self.cache = h, vectors
        return (h * vectors).sum(axis=1)

    def backward(self, dout: Array) -> Array:
        self.check_cache()
        (h, vectors), dout = self.cache, to_device(dout)[:, None]
        self.embed.backward(dout * h)
        return dout * vectors


class NegativeSamplingLoss(Layer):
    """Maps h, (N, H), and the target ids, (N,), to the loss. Each row has samples of its own."""

    def __init__(self, W: Array, corpus: Array, power: float = 0.75, sample_size: int = 5) -> None:
        self.sampler = UnigramSampler(corpus, power, sample_size)
        self.dot, self.loss = EmbeddingDot(W), SigmoidWithLoss()

    def forward(self, h: Array, target: Array) -> Array:
        ids = np.column_stack([to_cpu(target), self.sampler.get_negative_sample(target)])
        labels, K = np.zeros(ids.shape), ids.shape[1]  # (N, K), where K = 1 + sample_size
        labels[:, 0] = 1
        scores = self.dot.forward(to_device(h).repeat(K, axis=0), ids.ravel())
        return K * self.loss.forward(scores, labels.ravel())  # a sum over K, and a mean over N

    def backward(self, dout: float = 1) -> Array:
        K = 1 + self.sampler.sample_size
        dh = self.dot.backward(self.loss.backward(K * dout))
        return dh.reshape(-1, K, dh.shape[1]).sum(axis=1)


@fused
def _softplus(x: Array) -> Array:
    """-log sigmoid(-x), written so that it cannot overflow."""
    return np.maximum(x, 0) + np.log(1 + np.exp(-abs(x)))


class SharedNegativesLoss(Layer):
    """The same loss, but much faster, because all the rows of a batch share `shared` samples.

    Their scores are then one matrix product. Together they count as much as `sample_size` samples.
    """

    def __init__(
        self, W: Array, corpus: Array, power: float = 0.75, sample_size: int = 5, shared: int = 64
    ) -> None:
        super().__init__(W)
        self.sampler, self.shared = UnigramSampler(corpus, power, sample_size), shared
        self.sample_weight = sample_size / shared

    def forward(self, h: Array, target: Array) -> Array:
        (W,), N = self.params, len(target)
        h = self.check_input("h", h, N, W.shape[1])
        ids = take_indices("ids", np.append(to_cpu(target), self.sampler.draw(self.shared)), len(W))
        vectors = W.take(ids, axis=0)  # those of the N targets, and then those of the samples
        positive = (h * vectors[:N]).sum(axis=1, keepdims=True)  # (N, 1)
        negative = matmul(h, vectors[N:].T)  # (N, shared)
        if keeps_cache():
            self.cache = h, ids, vectors, positive, negative
        return (_softplus(-positive).sum() + self.sample_weight * _softplus(negative).sum()) / N

    def backward(self, dout: float = 1) -> Array:
        self.check_cache()
        h, ids, vectors, positive, negative = self.cache
        N = len(h)
        dpositive = (sigmoid(positive) - 1) * (dout / N)
        dnegative = sigmoid(negative) * (self.sample_weight * dout / N)
        if not self.frozen:
            dvectors = xp.concatenate([dpositive * h, matmul(dnegative.T, h)])
            sum_by_id(ids, dvectors, out=self.grads[0])
        return dpositive * vectors[:N] + matmul(dnegative, vectors[N:])
