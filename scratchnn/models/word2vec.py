"""word2vec learns a vector for each word from a guessing game. `word_vecs`, (V, H), is the result.

CBOW (continuous bag of words) guesses a word from its neighbours, and skip-gram guesses the
neighbours from the word. Each model's `forward(contexts, target)` returns the loss.
"""

from scratchnn.backend import Array
from scratchnn.layers.affine import MatMul
from scratchnn.layers.cross_entropy import SoftmaxWithLoss
from scratchnn.layers.embedding import EmbeddingBag
from scratchnn.layers.initial_weights import normal
from scratchnn.layers.negative_sampling import NegativeSamplingLoss, SharedNegativesLoss
from scratchnn.layers.shapes import expect_shape, rows
from scratchnn.models.base import Model

STD = 0.01  # of the initial weights, as in the book


class SimpleCBOW(Model):
    """The contexts are one-hot, (N, 2, V), and so is the target, (N, V). The loss is a softmax."""

    def __init__(self, vocab_size: int, hidden_size: int) -> None:
        self.in_layer = MatMul(normal(vocab_size, hidden_size, "f", STD))
        self.out_layer = MatMul(normal(hidden_size, vocab_size, "f", STD))
        self.loss_layer = SoftmaxWithLoss()

    def forward(self, contexts: Array, target: Array) -> Array:
        h = self.in_layer.forward(contexts.mean(axis=1))  # this is the mean of the words' vectors
        return self.loss_layer.forward(self.out_layer.forward(h), target)

    def backward(self, dout: float = 1) -> None:
        self.in_layer.backward(self.out_layer.backward(self.loss_layer.backward(dout)))

    @property
    def word_vecs(self) -> Array:
        return self.in_layer.params[0]


class SimpleSkipGram(SimpleCBOW):
    """The same layers and arguments. The loss is the sum of those of the two neighbours."""

    def forward(self, contexts: Array, target: Array) -> Array:
        h = self.in_layer.forward(target.repeat(2, axis=0))  # once for each neighbour
        return 2 * self.loss_layer.forward(self.out_layer.forward(h), rows(contexts))

    def backward(self, dout: float = 1) -> None:
        super().backward(2 * dout)


class CBOW(Model):
    """The contexts are ids, (N, 2·window_size), and so is the target, (N,).

    The loss is negative sampling. With `shared_negatives`, each batch shares that many samples.
    """

    def __init__(
        self,
        vocab_size: int,
        hidden_size: int,
        window_size: int,
        corpus: Array,
        *,
        shared_negatives: int | None = None,
    ) -> None:
        W_in, W_out = (normal(vocab_size, hidden_size, "f", STD) for _ in range(2))
        self.embed, self.neighbours = EmbeddingBag(W_in), 2 * window_size
        self.ns_loss = (
            NegativeSamplingLoss(W_out, corpus)
            if shared_negatives is None
            else SharedNegativesLoss(W_out, corpus, shared=shared_negatives)
        )

    def forward(self, contexts: Array, target: Array) -> Array:
        expect_shape("contexts", contexts, len(target), self.neighbours)
        return self.ns_loss.forward(self.embed.forward(contexts), target)

    def backward(self, dout: float = 1) -> None:
        self.embed.backward(self.ns_loss.backward(dout))

    @property
    def word_vecs(self) -> Array:
        return self.embed.params[0]


class SkipGram(CBOW):
    """The same layers and arguments. The loss is the sum of those of the neighbours."""

    def forward(self, contexts: Array, target: Array) -> Array:
        expect_shape("contexts", contexts, len(target), self.neighbours)
        h = self.embed.forward(target.repeat(self.neighbours)[:, None])  # once for each neighbour
        return self.neighbours * self.ns_loss.forward(h, contexts.ravel())

    def backward(self, dout: float = 1) -> None:
        super().backward(self.neighbours * dout)
