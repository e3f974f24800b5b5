"""The peeky decoder: the question's h reaches the gates and the output layer at every step.

The plain decoder gets h only once, and has to spend its own memory on keeping it.
"""

from typing import Any

from scratchnn.backend import Array, concatenate, to_device
from scratchnn.layers.repeat import repeat
from scratchnn.layers.stepping import run_step, state_from
from scratchnn.models.architecture import Architecture
from scratchnn.models.seq2seq import Decoder, Encoder, Seq2seq


class PeekyDecoder(Decoder):
    compiled = True
    lstm_reads_h = output_reads_context = True

    def forward(self, xs: Array, h: Array) -> Array:
        self.lstm.set_state(h)
        hs = self.lstm.forward(self.embed.forward(xs), peek=h)  # the gates read [h, x]
        return self.affine.forward(concatenate(repeat(to_device(h), hs.shape[1]), hs))  # (N, T, 2H)

    def backward(self, dscores: Array) -> Array:
        dout = self.affine.backward(dscores)
        H = dout.shape[2] // 2
        self.embed.backward(self.lstm.backward(dout[:, :, H:]))
        # h was used in three ways: as the first state, by the gates, and by the output layer.
        return self.lstm.dh + self.lstm.layers[0].dpeek + dout[:, :, :H].sum(axis=1)

    def step(self, xs: Array, state: Any, h: Array) -> tuple[Array, Any]:
        embed, lstm, affine = state or (None, state_from(self.lstm, h), None)
        xs, embed = run_step(self.embed, xs, embed)
        hs, lstm = run_step(self.lstm, xs, lstm, peek=h)
        features = concatenate(repeat(to_device(h), hs.shape[1]), hs)
        scores, affine = run_step(self.affine, features, affine)
        return scores, (embed, lstm, affine)


class PeekySeq2seq(Seq2seq):
    compiled = True

    def new_halves(self, D: int | None, H: int, arch: Architecture, bidirectional: bool) -> Any:
        encoder = Encoder(self.vocab_size, D, H, arch, bidirectional=bidirectional)
        return encoder, PeekyDecoder(self.target_vocab_size, D, H, arch)
