"""Language models: from the tokens so far, scores for the next one."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np

from scratchnn.backend import Array, to_cpu
from scratchnn.decoding import Step
from scratchnn.decoding.sampling import Sampler
from scratchnn.errors import InputError
from scratchnn.layers.indices import check_range
from scratchnn.layers.stepping import States, carriers, put_state, state_of, stepper
from scratchnn.layers.walk import training, walk
from scratchnn.models.architecture import Architecture
from scratchnn.models.tagger import Chain


class LanguageModel(Chain):
    """`ts` is `xs` one token on. Training, scoring and sampling all go through `predict`."""

    context = 0  # the most tokens that it can read at once; 0 for no limit
    last_pass: Any = None  # the caches that the last loss was computed with
    _in_forward = False

    def predict(self, xs: Array, train_flg: bool = False) -> Array:
        """The scores, (N, T, V). A stateful model goes on from its state, and moves it on."""
        with training(self, train_flg or self._in_forward):
            return self.scores(xs)

    def forward(self, xs: Array, ts: Array, train_flg: bool = True) -> Array:
        xs, ts = self.check(xs, ts)
        self.last_pass, self._in_forward = None, True
        try:
            with training(self, train_flg):
                loss = self.loss_layer.forward(self._predict(xs, train_flg), ts)
        finally:
            self._in_forward = False
        self.last_pass = {x: x.cache for x in walk(self) if getattr(x, "cache", None) is not None}
        return loss

    def _predict(self, xs: Array, train_flg: bool) -> Array:
        return self.predict(xs)

    def backward(self, dout: Any = 1) -> None:
        if self.last_pass and self.last_pass.get(self.loss_layer) is self.loss_layer.cache:
            for layer, cache in self.last_pass.items():  # `predict` may have been called since
                layer.cache = cache
        super().backward(dout)

    def new_step(self) -> Step:
        """For decoding: (state, ids) -> (the next token's scores, the next state)."""
        return self._checking(stepper(self, _next_scores, resumes=True))

    def new_reader(self) -> Step:
        """The same for (N, T) ids, with the scores after each of them."""
        return self._checking(stepper(self, _all_scores, resumes=True))

    def _checking(self, step: Step) -> Step:
        def checked_step(state: Any, ids: Array) -> tuple[Array, Any]:
            if self.vocab_size and isinstance(ids, np.ndarray):
                check_range("token ids", ids, self.vocab_size)
            return step(state, ids)

        return checked_step

    def reset_state(self) -> None:
        for layer in carriers(self):
            layer.reset_state()


def _all_scores(model: LanguageModel, xs: Array) -> Array:
    return model.predict(xs)


def _next_scores(model: LanguageModel, ids: Array) -> Array:
    return model.predict(ids[:, None])[:, 0]


class Rnnlm(LanguageModel):
    """Embedding -> recurrent layers -> scores.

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
        self._configure(
            {"tie_weights": tie_weights, **options},
            vocab_size=vocab_size,
            wordvec_size=wordvec_size,
            hidden_size=hidden_size,
        )
        if tie_weights and wordvec_size != hidden_size:
            raise InputError("tied weights need wordvec_size and hidden_size to be equal")
        arch = Architecture(**options)
        self.embed = arch.embedding(vocab_size, wordvec_size)
        self.stack = arch.stack(wordvec_size or vocab_size, hidden_size, stateful=True)
        tied = self.embed.params[0].T if tie_weights else None
        self.output = arch.output(hidden_size, vocab_size, tied)
        self.loss_layer = arch.loss()
        super().__init__(self.embed, self.stack, self.output)
        self.lstm_layers = self.stack.layers
        self.lstm_layer = self.rnn_layer = self.lstm_layers[0]

    def generate(
        self, start_id: int, skip_ids: Iterable[int] | None = None, sample_size: int = 100
    ) -> list[int]:
        """`sample_size` ids, beginning with `start_id` and going on from the current state."""
        layers, step, V = carriers(self), self.new_step(), self.vocab_size or len(self.params[-1])

        def remembering_step(states: States, ids: Array) -> tuple[Array, States]:
            scores, states = step(states, ids)
            for layer, state in zip(layers, states, strict=True):
                put_state(layer, state)
            return scores, states

        start = check_range("start_id", to_cpu(start_id).reshape(1), V)
        endless = Sampler(V, skip_ids=skip_ids).run(
            remembering_step, list(map(state_of, layers)), start
        )
        drawn = islice(endless, max(sample_size - 1, 0))
        return [start.item(), *(ids.item() for ids in drawn)][:sample_size]

    def get_state(self) -> Any:
        """(h, c), or a list of those if there are several layers. c is None but for an LSTM."""
        states = [(layer.h, getattr(layer, "c", None)) for layer in carriers(self)]
        return states if len(states) > 1 else states[0]

    def set_state(self, state: Any) -> None:
        layers = carriers(self)
        for layer, (h, c) in zip(layers, state if len(layers) > 1 else [state], strict=True):
            layer.set_state(*([h] if c is None else [h, c]))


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

    def _predict(self, xs: Array, train_flg: bool) -> Array:
        return self.predict(xs, train_flg)


class RnnlmGen(Rnnlm):
    """The book's name for an Rnnlm that can `generate`. Here they all can."""


class BetterRnnlmGen(BetterRnnlm):
    """The book's name for a BetterRnnlm that can `generate`."""
