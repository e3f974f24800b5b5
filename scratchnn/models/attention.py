"""Attention: at every step the decoder looks back over all the encoder's states, not just h."""

from typing import Any

from scratchnn.backend import Array, concatenate, may_be_true, to_device, xp
from scratchnn.layers.attention import TimeAttention
from scratchnn.layers.last_step import LastStep
from scratchnn.models.architecture import Architecture
from scratchnn.models.seq2seq import Decoder, Encoder, Seq2seq


class AttentionEncoder(Encoder):
    """(N, S) ids -> every step's h, (N, S, H)."""

    def forward(self, xs: Array) -> Array:
        super().forward(xs)
        return self.hs

    def backward(self, dhs: Array) -> None:
        self.embed.backward(self.lstm.backward(dhs))


class AttentionDecoder(Decoder):
    """With `bidirectional`, it knows that half of the encoder ended at the first step."""

    output_gets_context = True

    def __init__(self, *sizes: Any, bidirectional: bool = False, **named: Any) -> None:
        super().__init__(*sizes, **named)
        self.last_step, self.attention = LastStep(bidirectional=bidirectional), TimeAttention()

    def forward(self, xs: Array, hs_enc: Array) -> Array:
        lengths = _lengths_in(hs_enc) if self.source_lengths is None else self.source_lengths
        self.lstm.set_state(self.last_step.forward(hs_enc, lengths))
        hs = self.lstm.forward(self.embed.forward(xs))
        contexts = self.attention.forward(hs_enc, hs, lengths=lengths)
        return self.affine.forward(concatenate(contexts, hs))  # (N, T, 2H)

    def backward(self, dscores: Array) -> Array:
        dout = self.affine.backward(dscores)
        H = dout.shape[2] // 2
        dhs_enc, dhs = self.attention.backward(dout[:, :, :H])
        self.embed.backward(self.lstm.backward(dhs + dout[:, :, H:]))
        return dhs_enc + self.last_step.backward(self.lstm.dh)


def _lengths_in(hs: Array) -> Array | None:
    """For a decoder that is not told them. On padding, an encoder's output is all zeros."""
    hs = to_device(hs)
    if not may_be_true(abs(hs[:, -1]).max(axis=1) == 0):
        return None
    return ((abs(hs).max(axis=2) > 0) * xp.arange(1, hs.shape[1] + 1)).max(axis=1)


class AttentionSeq2seq(Seq2seq):
    def _halves(
        self, D: int | None, H: int, arch: Architecture, both_ways: bool
    ) -> tuple[Any, Any]:
        encoder = AttentionEncoder(self.vocab_size, D, H, arch, bidirectional=both_ways)
        return encoder, AttentionDecoder(
            self.target_vocab_size, D, H, arch, bidirectional=both_ways
        )
