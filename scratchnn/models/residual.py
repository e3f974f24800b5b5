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

from scratchnn.backend import Array, xp
from scratchnn.errors import InputError
from scratchnn.layers.affine import TimeAffine
from scratchnn.layers.attention import TimeAttention
from scratchnn.layers.base import Composite
from scratchnn.layers.cell import State
from scratchnn.layers.embedding import TimeEmbedding
from scratchnn.models.architecture import Architecture
from scratchnn.models.attention import AttentionSeq2seq
from scratchnn.models.seq2seq import Encoder


class ResidualDecoder(Composite):
    def __init__(self, embedding: Array, arch: Architecture) -> None:
        H = embedding.shape[1]
        self.embed = TimeEmbedding(embedding)
        self.lower = arch.stack(H, H, depth=1)
        self.query = TimeAffine(arch.matrix(H, H), xp.zeros(H, arch.dtype))
        self.attention = TimeAttention()
        self.upper = arch.stack(H, H, depth=1, residual=True)
        super().__init__(self.embed, self.lower, self.query, self.attention, self.upper)

    def first_states(self, h: Array) -> list[State]:
        return [(h,), ()]

    def last_states(self) -> list[State]:
        return [self.lower.layers[0].state, self.upper.layers[0].state]

    def forward(
        self, ids: Array, states: list[State], h: Array, memory: Array, lengths: Array
    ) -> Array:
        hs = self.lower.forward(self.embed.forward(ids), states=states[:1])
        contexts = self.attention.forward(memory, self.query.forward(hs), lengths=lengths)
        return self.upper.forward(hs + contexts, states=states[1:])

    def backward(self, dout: Array) -> tuple[Array, ...]:
        dus = self.upper.backward(dout)
        dmemory, dqueries = self.attention.backward(dus)
        self.embed.backward(self.lower.backward(dus + self.query.backward(dqueries)))
        return self.lower.layers[0].dh, dmemory


class ResidualSeq2seq(AttentionSeq2seq):
    """Both languages share one vocabulary, and every layer is H wide.

    `num_layers` is the encoder's depth. The other arguments are those of `Seq2seq`.
    """

    def __init__(
        self, vocab_size: int, wordvec_size: int, hidden_size: int, **options: Any
    ) -> None:
        usual: dict[str, Any] = {"bidirectional": True, "layer_norm": True, "embedding_scale": 0.1}
        super().__init__(vocab_size, wordvec_size, hidden_size, **usual | options)

    def _build(self, D: int | None, H: int, arch: Architecture, bidirectional: bool) -> None:
        if D != H or self.target_vocab_size != self.vocab_size:
            raise InputError("this model needs one vocabulary, and wordvec_size = hidden_size")
        self.encoder = Encoder(self.vocab_size, H, H, arch, bidirectional, residual=True)
        embedding = self.encoder.embed.params[0]
        self.decoder = ResidualDecoder(embedding, arch)
        self.output = arch.output(H, self.vocab_size, embedding.T)
