"""Language models: from the tokens so far, scores for the next one."""

from collections.abc import Iterable
from typing import Any

from scratchnn.backend import Array, to_cpu
from scratchnn.decoding.sampling import sample
from scratchnn.errors import InputError
from scratchnn.models.architecture import Architecture
from scratchnn.models.base import Model, check_ids, check_padded, check_sizes, training


class Rnnlm(Model):
    """Embedding -> recurrent layers -> scores. `ts` is `xs` one token on; both are (N, T).

    It is stateful: each call continues the text of the last one, until `reset_state`. With
    `tie_weights` the output layer is the embedding, transposed. `options` are `Architecture`'s.
    """

    def __init__(
        self,
        vocab_size: int = 10000,
        wordvec_size: int | None = 100,
        hidden_size: int = 100,
        *,
        tie_weights: bool = False,
        **options: Any,
    ) -> None:
        self.config = check_sizes(
            vocab_size=vocab_size, wordvec_size=wordvec_size, hidden_size=hidden_size
        ) | {"tie_weights": tie_weights, **options}
        if tie_weights and wordvec_size != hidden_size:
            raise InputError("tied weights need wordvec_size and hidden_size to be equal")
        self.vocab_size, arch = vocab_size, Architecture(**options)
        self.embed = arch.embedding(vocab_size, wordvec_size)
        self.stack = arch.stack(wordvec_size or vocab_size, hidden_size, stateful=True)
        tied = self.embed.params[0].T if tie_weights else None
        self.output = arch.output(hidden_size, vocab_size, tied)
        super().__init__(self.embed, self.stack, self.output)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """`deepcopy` and `pickle` turn a view into an array of its own, so restore the tie."""
        vars(self).update(state)
        if self.config["tie_weights"]:
            loose, tied = self.output.affine.params[0], self.embed.params[0].T
            for layer in (self.output.affine, self.output, self):
                layer.params = [tied if param is loose else param for param in layer.params]

    def prepare(self, xs: Array, ts: Array) -> tuple[Array, ...]:
        xs, lengths = check_padded("xs", xs, self.vocab_size)
        return xs, lengths, check_ids("ts", ts, self.vocab_size, *xs.shape)

    def _features(self, xs: Array, lengths: Array) -> Array:
        return self.stack.forward(self.embed.forward(xs), lengths=lengths)

    def loss(self, *batch: Array) -> Array:
        xs, lengths, ts = batch
        return self.output.forward(self._features(xs, lengths), ts)

    def backward(self, dout: float = 1) -> None:
        self.embed.backward(self.stack.backward(self.output.backward(dout)))

    def predict(self, xs: Array, train_flg: bool = False) -> Array:
        """The scores, (N, T, V)."""
        with training(self, train_flg):
            return self.output.predict(self._features(*check_padded("xs", xs, self.vocab_size)))

    def generate(
        self, start_id: int, skip_ids: Iterable[int] | None = None, sample_size: int = 100
    ) -> list[int]:
        """`sample_size` ids, beginning with `start_id` and going on from the current state."""

        def step(state: Any, ids: Array) -> tuple[Array, Any]:
            self.set_state(state)
            scores = self.output.predict(self._features(ids[:, None], None))
            return scores[:, 0], self.get_state()

        start = to_cpu(start_id).reshape(1)
        with training(self, False):
            ids = sample(step, self.get_state(), start, sample_size - 1, skip_ids)
        return [start.item(), *ids[0].tolist()][:sample_size]

    def get_state(self) -> Any:
        """(h, c), or a list of those if there are several layers. c is None but for an LSTM."""
        states = [(layer.h, layer.c) for layer in self.stack.layers]
        return states if len(states) > 1 else states[0]

    def set_state(self, state: Any) -> None:
        layers = self.stack.layers
        for layer, (h, c) in zip(layers, state if len(layers) > 1 else [state], strict=True):
            layer.set_state(h, c)

    def reset_state(self) -> None:
        for layer in self.stack.layers:
            layer.reset_state()


class SimpleRnnlm(Rnnlm):
    """Rnnlm with the plain RNN cell."""

    def __init__(
        self, vocab_size: int, wordvec_size: int, hidden_size: int, **options: Any
    ) -> None:
        super().__init__(vocab_size, wordvec_size, hidden_size, **{"cell": "rnn", **options})


class BetterRnnlm(Rnnlm):
    """Rnnlm with two layers, dropout and tied weights."""

    def __init__(
        self,
        vocab_size: int = 10000,
        wordvec_size: int = 650,
        hidden_size: int = 650,
        dropout_ratio: float = 0.5,
        **options: Any,
    ) -> None:
        options = {"num_layers": 2, "tie_weights": True, "dropout_ratio": dropout_ratio, **options}
        super().__init__(vocab_size, wordvec_size, hidden_size, **options)


class RnnlmGen(Rnnlm):
    """The book's name for an Rnnlm that can `generate`. Here they all can."""


class BetterRnnlmGen(BetterRnnlm):
    """The book's name for a BetterRnnlm that can `generate`."""
