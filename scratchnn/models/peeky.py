"""Peeky: the question's h reaches the decoder's gates and its output layer at every step.

The plain decoder gets h once, and has to spend its own memory on keeping it.
"""

from scratchnn.backend import Array, concatenate
from scratchnn.layers.cell import State
from scratchnn.layers.repeat import repeat
from scratchnn.models.architecture import Architecture
from scratchnn.models.seq2seq import Decoder, Seq2seq


class PeekyDecoder(Decoder):
    def __init__(self, V: int, D: int | None, H: int, arch: Architecture) -> None:
        super().__init__(V, D, H, arch, peek_size=H)
        self.output_size = 2 * H

    def forward(self, ids: Array, states: list[State], h: Array) -> Array:
        hs = self.stack.forward(self.embed.forward(ids), states=states, peek=h)  # reads [h, x]
        return concatenate(repeat(h, hs.shape[1]), hs)  # (N, T, 2H)

    def backward(self, dout: Array) -> tuple[Array, ...]:
        H = self.output_size // 2
        (dh,) = super().backward(dout[:, :, H:])
        # h was used three ways: as the first state, by the gates, and by the output layer.
        return (dh + self.stack.layers[0].dpeek + dout[:, :, :H].sum(axis=1),)


class PeekySeq2seq(Seq2seq):
    decoder_type = PeekyDecoder
