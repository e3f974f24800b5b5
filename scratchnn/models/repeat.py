"""The repeat-vector encoder-decoder: the decoder reads h at every step, and never its own output.

The answer has a fixed width and no start token, and its padding is a token to predict.
"""

from typing import Any

import numpy as np

from scratchnn.backend import Array, to_cpu
from scratchnn.layers.recurrent import TimeRecurrent
from scratchnn.layers.repeat import RepeatVector
from scratchnn.layers.walk import for_use, training, walk
from scratchnn.models.architecture import Architecture
from scratchnn.models.base import Model, check_fixed
from scratchnn.models.seq2seq import Encoder


class RepeatSeq2seq(Model):
    """Questions `xs`, (N, S), and answers `ts`, (N, output_length).

    `decoder_size` defaults to `hidden_size`, and `bidirectional` applies to both halves.
    The other arguments are those of `Seq2seq`.
    """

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
        self._configure(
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
        super().__init__(self.encoder, self.repeat, self.decoder, self.output)
        cells = [type(x) for x in walk(self.decoder) if hasattr(x, "cell")]
        self.decoder_repeats = all(x.forward is TimeRecurrent.forward for x in cells)

    def scores(self, xs: Array) -> Array:
        h = self.encoder.forward(xs)
        if self.decoder_repeats:  # our layers can be given one input, and told how often to read it
            return self.output.forward(self.decoder.forward(h[:, None], repeat=self.repeat.steps))
        return self.output.forward(self.decoder.forward(self.repeat.forward(h)))

    def forward(self, xs: Array, ts: Array, train_flg: bool = True) -> Array:
        xs, ts = self.check(xs, ts)
        with training(self, train_flg):
            return self.softmax.forward(self.scores(xs), ts)

    def backward(self, dout: float = 1) -> None:
        dhs = self.decoder.backward(self.output.backward(self.softmax.backward(dout)))
        self.encoder.backward(dhs.sum(axis=1))

    def _target_shape(self, xs: np.ndarray) -> tuple[int | str, ...]:
        return (self.repeat.steps,)

    def predict(self, xs: Array) -> Array:
        """The scores, (N, output_length, V)."""
        return for_use(self).scores(xs)

    def generate_batch(self, xs: Array) -> np.ndarray:
        """The likeliest token at each position, (N, output_length)."""
        return to_cpu(self.predict(xs).argmax(axis=2))
