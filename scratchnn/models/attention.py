"""Attention: at every step the decoder looks back over all the encoder's states, not just h."""

from scratchnn.backend import Array, concatenate, in_order
from scratchnn.layers.attention import TimeAttention
from scratchnn.layers.cell import State
from scratchnn.models.architecture import Architecture
from scratchnn.models.seq2seq import Decoder, Seq2seq


class AttentionDecoder(Decoder):
    def __init__(self, V: int, D: int | None, H: int, arch: Architecture) -> None:
        super().__init__(V, D, H, arch)
        self.attention = TimeAttention()
        self.output_size = 2 * H

    def forward(
        self, ids: Array, states: list[State], h: Array, hs_enc: Array = None, lengths: Array = None
    ) -> Array:
        hs = super().forward(ids, states, h)
        contexts = self.attention.forward(hs_enc, hs, lengths=lengths)
        return concatenate(contexts, hs)  # (N, T, 2H)

    def backward(self, dout: Array) -> tuple[Array, ...]:
        H = self.output_size // 2
        dhs_enc, dhs = self.attention.backward(dout[:, :, :H])
        (dh,) = super().backward(dhs + dout[:, :, H:])
        return dh, dhs_enc


class AttentionSeq2seq(Seq2seq):
    decoder_type = AttentionDecoder

    def encode(self, xs: Array, lengths: Array) -> tuple[Array, ...]:
        h = self.encoder.forward(xs, lengths)
        return h, in_order(self.encoder.hs, "C"), lengths  # as attention wants it, once
