"""Peeky: the question's h reaches the decoder's gates and its output layer at every step.

The plain decoder gets h once, and has to spend its own memory on keeping it.
"""

from typing import Any

from scratchnn.backend import Array, concatenate, to_device
from scratchnn.layers.repeat import repeat
from scratchnn.models.architecture import Architecture
from scratchnn.models.seq2seq import Decoder, Encoder, Seq2seq


class PeekyDecoder(Decoder):
    lstm_gets_h = output_gets_context = True

    def forward(self, xs: Array, h: Array) -> Array:
        self.lstm.set_state(h)
        hs = self.lstm.forward(self.embed.forward(xs), peek=h)  # the gates read [h, x]
        return self.affine.forward(concatenate(repeat(to_device(h), hs.shape[1]), hs))  # (N, T, 2H)

    def backward(self, dscores: Array) -> Array:
        dout = self.affine.backward(dscores)
        H = dout.shape[2] // 2
        self.embed.backward(self.lstm.backward(dout[:, :, H:]))
        # h was used three ways: as the first state, by the gates, and by the output layer.
        return self.lstm.dh + self.lstm.layers[0].dpeek + dout[:, :, :H].sum(axis=1)


class PeekySeq2seq(Seq2seq):
    def _halves(
        self, D: int | None, H: int, arch: Architecture, both_ways: bool
    ) -> tuple[Any, Any]:
        encoder = Encoder(self.vocab_size, D, H, arch, bidirectional=both_ways)
        return encoder, PeekyDecoder(self.target_vocab_size, D, H, arch)
