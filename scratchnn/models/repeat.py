"""The repeat-vector encoder-decoder: the decoder reads h at every step, and never its own output.

The answer has a fixed width and no start token, and its padding is a token to predict.
"""

from typing import Any

import numpy as np

from scratchnn.backend import Array, to_cpu
from scratchnn.layers.book_style import inference_on_copy, recurrent_layers, train_flg_mode
from scratchnn.layers.repeat import RepeatVector
from scratchnn.layers.stepping import has_own_step
from scratchnn.models.architecture import Architecture
from scratchnn.models.base import Model, check_fixed
from scratchnn.models.seq2seq import Encoder


class RepeatSeq2seq(Model):
    """Learns to map questions `xs`, (N, S), to answers `ts`, (N, output_length).

    `decoder_size` defaults to `hidden_size`, and `bidirectional` applies to both halves.
    The other arguments are those of `Seq2seq`.
    """

    compiled = True

    def __init__(
        self,
        vocab_size: int,
        wordvec_size: int | None,
        hidden_size: int,
        output_length: int,
        *,
        target_vocab_size: int | None = None,
        decoder_size: int | None = None,
        bidirectional: bool = False,
        **options: Any,
    ) -> None:
        self.configure(
            {"bidirectional": bidirectional, **options},
            vocab_size=vocab_size,
            wordvec_size=wordvec_size,
            hidden_size=hidden_size,
            output_length=output_length,
            target_vocab_size=target_vocab_size,
            decoder_size=decoder_size,
        )
        arch, decoder_size = Architecture(**options), decoder_size or hidden_size
        self.encoder = Encoder(
            vocab_size, wordvec_size, hidden_size, arch, bidirectional=bidirectional
        )
        self.repeat = RepeatVector(check_fixed("output_length", output_length))
        self.decoder = arch.stack(hidden_size, decoder_size, bidirectional=bidirectional)
        self.output = arch.output(decoder_size, self.target_vocab_size)
        self.softmax = arch.loss()

    def scores(self, xs: Array) -> Array:
        h = self.encoder.forward(xs)
        if all(
            map(has_own_step, recurrent_layers(self.decoder))
        ):  # it multiplies h by Wx just once
            return self.output.forward(self.decoder.forward(h[:, None], repeat=self.repeat.steps))
        return self.output.forward(self.decoder.forward(self.repeat.forward(h)))

    def forward(self, xs: Array, ts: Array, train_flg: bool = True) -> Array:
        xs, ts = self.check(xs, ts)
        with train_flg_mode(self, train_flg):
            return self.softmax.forward(self.scores(xs), ts)

    def backward(self, dout: float = 1) -> None:
        dhs = self.decoder.backward(self.output.backward(self.softmax.backward(dout)))
        self.encoder.backward(dhs.sum(axis=1))

    def target_shape(self, xs: np.ndarray) -> tuple[int | str, ...]:
        return (self.repeat.steps,)

    def predict(self, xs: Array) -> Array:
        """Return the scores, (N, output_length, V)."""
        with inference_on_copy(self) as model:
            return model.scores(xs)

    def generate_batch(self, xs: Array) -> np.ndarray:
        """Return the likeliest token at each position, (N, output_length)."""
        return to_cpu(self.predict(xs).argmax(axis=2))
