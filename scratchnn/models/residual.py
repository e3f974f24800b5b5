"""The translation model: attention, with residual connections and one embedding for everything.

    memory = embed(source) + BiRNN(embed(source))
    h      = RNN(embed(target so far))
    u      = h + attention(memory, h @ W + b)
    out    = u + RNN(u)
    scores = out @ embedding.T

Each sum is a short cut. A source word's own vector reaches the output layer, which makes names
easy to copy. The second RNN reads what attention found, and so knows what has been translated.
"""

from typing import Any

from scratchnn.backend import Array, add, xp
from scratchnn.errors import InputError
from scratchnn.layers.affine import TimeAffine
from scratchnn.layers.attention import TimeAttention
from scratchnn.layers.composite import Composite
from scratchnn.layers.embedding import TimeEmbedding
from scratchnn.models.architecture import Architecture
from scratchnn.models.attention import AttentionSeq2seq
from scratchnn.models.seq2seq import Decoder, Encoder


class ResidualEncoder(Encoder):
    """(N, S) ids -> the memory, (N, S, H), and the last h."""

    def forward(self, xs: Array) -> tuple[Array, Array]:
        h = super().forward(xs)
        return self.hs, h

    def backward(self, dencoded: tuple[Array, Array]) -> None:
        dmemory, dh = dencoded
        self.embed.backward(self.lstm.backward(dmemory, dstate=[dh]))


class ResidualDecoder(Decoder):
    def __init__(self, embedding: Array, arch: Architecture) -> None:
        V, H = embedding.shape
        self.embed = TimeEmbedding(embedding)
        self.lstm = arch.stack(H, H, depth=1)
        self.query = TimeAffine(arch.matrix(H, H), xp.zeros(H, arch.dtype))
        self.attention = TimeAttention()
        self.upper = arch.stack(H, H, depth=1, residual=True)
        self.affine = arch.output(H, V, embedding.T)
        Composite.__init__(self, self.embed, self.lstm, self.query, self.upper, self.affine)

    def forward(self, xs: Array, encoded: tuple[Array, Array]) -> Array:
        memory, h = encoded
        self.lstm.set_state(h)
        hs = self.lstm.forward(self.embed.forward(xs))
        queries = self.query.forward(hs)
        contexts = self.attention.forward(memory, queries, lengths=self.source_lengths)
        return self.affine.forward(self.upper.forward(add(hs, contexts)))

    def backward(self, dscores: Array) -> tuple[Array, Array]:
        dus = self.upper.backward(self.affine.backward(dscores))
        dmemory, dqueries = self.attention.backward(dus)
        self.embed.backward(self.lstm.backward(add(dus, self.query.backward(dqueries))))
        return dmemory, self.lstm.dh


class ResidualSeq2seq(AttentionSeq2seq):
    """Both languages share one vocabulary, and every layer is H wide.

    `num_layers` is the encoder's depth. The other arguments are those of `Seq2seq`.
    """

    def __init__(
        self, vocab_size: int, wordvec_size: int, hidden_size: int, **options: Any
    ) -> None:
        usual: dict[str, Any] = {"bidirectional": True, "layer_norm": True, "embedding_scale": 0.1}
        super().__init__(vocab_size, wordvec_size, hidden_size, **usual | options)

    def _halves(
        self, D: int | None, H: int, arch: Architecture, both_ways: bool
    ) -> tuple[Any, Any]:
        if D != H or self.target_vocab_size != self.vocab_size:
            raise InputError("this model needs one vocabulary, and wordvec_size = hidden_size")
        encoder = ResidualEncoder(
            self.vocab_size, H, H, arch, bidirectional=both_ways, residual=True
        )
        return encoder, ResidualDecoder(encoder.embed.params[0], arch)
