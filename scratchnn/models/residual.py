"""The translation model: attention, with residual connections and one embedding for everything.

    memory = embed(source) + BiRNN(embed(source))
    h      = RNN(embed(target so far))
    u      = h + attention(memory, h @ W + b)
    out    = u + RNN(u)
    scores = out @ embedding.T

Each sum is a residual connection. A source word's own vector can reach the output layer, which
makes names easy to copy. The second RNN reads what attention found, so it knows what has been
translated already.
"""

from typing import Any

from scratchnn.backend import Array, add, xp
from scratchnn.errors import InputError
from scratchnn.layers.affine import TimeAffine
from scratchnn.layers.attention import TimeAttention
from scratchnn.layers.book_style import call
from scratchnn.layers.embedding import TimeEmbedding
from scratchnn.layers.stepping import run_step, state_from
from scratchnn.models.architecture import Architecture
from scratchnn.models.attention import AttentionSeq2seq, attention_step
from scratchnn.models.seq2seq import Decoder, Encoder


class ResidualEncoder(Encoder):
    """Maps ids, (N, S), to the memory, (N, S, H), and the last h."""

    compiled = True

    def forward(self, xs: Array) -> tuple[Array, Array]:
        h = super().forward(xs)
        return self.hs, h

    def backward(self, dencoded: tuple[Array, Array]) -> None:
        dmemory, dh = dencoded
        self.embed.backward(self.lstm.backward(dmemory, dstate=[dh]))


class ResidualDecoder(Decoder):
    compiled = True

    def __init__(self, embedding: Array, arch: Architecture) -> None:
        V, H = embedding.shape
        self.embed = TimeEmbedding(embedding)
        self.lstm = arch.stack(H, H, depth=1)
        self.query = TimeAffine(arch.matrix(H, H), xp.zeros(H, arch.dtype))
        self.attention = TimeAttention()
        self.upper = arch.stack(H, H, depth=1, residual=True)
        self.affine = arch.output(H, V, embedding.T)

    def forward(self, xs: Array, encoded: Any, *, lengths: Array | None = None) -> Array:
        memory, h = encoded
        self.lstm.set_state(h)
        hs = self.lstm.forward(self.embed.forward(xs))
        queries = self.query.forward(hs)
        contexts = call(self.attention.forward, memory, queries, lengths=lengths)
        return self.affine.forward(self.upper.forward(add(hs, contexts)))

    def backward(self, dscores: Array) -> tuple[Array, Array]:
        dus = self.upper.backward(self.affine.backward(dscores))
        dmemory, dqueries = self.attention.backward(dus)
        self.embed.backward(self.lstm.backward(add(dus, self.query.backward(dqueries))))
        return dmemory, self.lstm.dh

    def step(
        self, xs: Array, state: Any, encoded: Any, *, lengths: Array | None = None
    ) -> tuple[Array, Any]:
        memory, h = encoded
        if state is None:
            state = None, state_from(self.lstm, h), None, None, None, None
        embed, lstm, query, attention, upper, affine = state
        xs, embed = run_step(self.embed, xs, embed)
        hs, lstm = run_step(self.lstm, xs, lstm)
        queries, query = run_step(self.query, hs, query)
        contexts, attention = attention_step(self.attention, memory, queries, attention, lengths)
        outs, upper = run_step(self.upper, add(hs, contexts), upper)
        scores, affine = run_step(self.affine, outs, affine)
        return scores, (embed, lstm, query, attention, upper, affine)


class ResidualSeq2seq(AttentionSeq2seq):
    """Both languages share one vocabulary, and every layer is H wide.

    `num_layers` is the depth of the encoder. The other arguments are those of `Seq2seq`.
    """

    compiled = True

    def __init__(
        self, vocab_size: int, wordvec_size: int, hidden_size: int, **options: Any
    ) -> None:
        usual: dict[str, Any] = {"bidirectional": True, "layer_norm": True, "embedding_scale": 0.1}
        super().__init__(vocab_size, wordvec_size, hidden_size, **usual | options)

    def new_halves(self, D: int | None, H: int, arch: Architecture, bidirectional: bool) -> Any:
        if D != H or self.target_vocab_size != self.vocab_size:
            raise InputError("this model needs one vocabulary, and wordvec_size = hidden_size")
        encoder = ResidualEncoder(
            self.vocab_size, H, H, arch, bidirectional=bidirectional, residual=True
        )
        return encoder, ResidualDecoder(encoder.embed.params[0], arch)
