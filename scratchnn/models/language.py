"""A language model reads the tokens so far, and gives scores for the next one."""

import functools
from collections.abc import Callable, Iterable
from itertools import batched, islice
from typing import Any

import numpy as np

from scratchnn.backend import Array, concatenate, to_device
from scratchnn.decoding import Step
from scratchnn.decoding.sampling import Sampler
from scratchnn.layers.book_style import has_parameter, train_flg_mode
from scratchnn.layers.children import children
from scratchnn.layers.cross_entropy import SoftmaxWithLoss, TimeSoftmaxWithLoss
from scratchnn.layers.indices import check_range, lengths_if_padded
from scratchnn.layers.mode import is_training, keeps_cache
from scratchnn.layers.sequential import backward_through, forward_through, step_through
from scratchnn.layers.stepping import carried_state
from scratchnn.models.base import Model
from scratchnn.models.inference import start_ids, step_function

type Reader = Callable[[Any, Array], tuple[Array, Any]]  # like a Step, for T tokens at once


class ChildrenInOrder:
    """The default `layers` of a language model: its attributes, in the order they were assigned."""

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        return tuple(x for x in children(model) if not isinstance(x, SoftmaxWithLoss))


class LanguageModel(Model):
    """A row of `layers` from ids to scores, and a `loss_layer`. `ts` is `xs` one token later.

    A subclass only has to assign its layers. If they do not form a simple row, it writes `predict`
    and `backward` too.
    """

    compiled = True
    whole_pass = "predict"
    layers: Any = ChildrenInOrder()
    context = 0  # the most tokens that the model can read at once, or 0 if there is no limit

    @functools.cached_property
    def loss_layer(self) -> Any:
        return TimeSoftmaxWithLoss()

    def predict(self, xs: Array, train_flg: bool = False) -> Array:
        """Map ids, (N, T), to scores, (N, T, V). Stateful layers move their states on."""
        with train_flg_mode(self, train_flg):
            if keeps_cache():
                self.loss_layer.cache = None  # it belonged to the pass that this one overwrites
            return forward_through(self.layers, xs, lengths_if_padded(xs))

    def forward(self, xs: Array, ts: Array, train_flg: bool = True) -> Array:
        xs, ts = self.check(xs, ts)
        with train_flg_mode(self, train_flg):
            flag = {"train_flg": is_training()} if has_parameter(self.predict, "train_flg") else {}
            return self.loss_layer.forward(self.predict(xs, **flag), ts)

    def backward(self, dout: Any = 1) -> None:
        backward_through(self.layers, self.loss_layer.backward(dout))

    def step(self, xs: Array, states: Any) -> tuple[Array, Any]:
        """Continue a text with the ids `xs`, (N, T). The state lists the layers' states."""
        return step_through(self.layers, xs, states)

    def carried_state(self) -> Any:
        return [carried_state(layer) for layer in self.layers]

    def target_shape(self, xs: np.ndarray) -> tuple[int | str, ...]:
        return xs.shape[1:]

    def new_reader(self) -> Reader:
        """Return a function (state, ids (N, T)) -> (scores (N, T, V), state) for decoding."""
        step = step_function(self)

        def read(state: Any, xs: Array) -> tuple[Array, Any]:
            if self.vocab_size and isinstance(xs, np.ndarray):
                check_range("token ids", xs, self.vocab_size)
            return step(state, xs)

        return _within_context(read, self.context) if self.context else read

    def new_step(self) -> Step:
        """The same for one token of each row: (state, ids (N,)) -> (scores (N, V), state)."""
        read = self.new_reader()

        def step(state: Any, ids: Array) -> tuple[Array, Any]:
            scores, state = read(state, ids[:, None])
            return scores[:, 0], state

        return step

    def count_tokens(self) -> int:
        """The size of the vocabulary. A model that has not stated it is asked for one step."""
        return self.vocab_size or self.new_step()(None, np.zeros(1, int))[0].shape[1]

    def generate(
        self, start_id: int, skip_ids: Iterable[int] | None = None, sample_size: int = 100
    ) -> list[int]:
        """Return `sample_size` ids, beginning with `start_id`.

        As in the book, this goes on from the states of any stateful layers, and moves them on.
        """
        V, state = self.count_tokens(), None if self.context else carried_state(self)
        start = start_ids(start_id, 1, V)
        drawn = Sampler(V, skip_ids=skip_ids).run(self.new_step(), state, start)
        ids = [start.item(), *(x.item() for x in islice(drawn, max(sample_size - 1, 0)))]
        if not self.context:
            for piece in batched(ids[:-1], 256, strict=False):
                self.predict(np.array([piece]))  # decoding changed nothing, so we read the ids now
        return ids[:sample_size]


def _within_context(read: Reader, context: int) -> Reader:
    """When the context is full, forget everything and read the later half of the text again."""

    def read_on(state: Any, xs: Array) -> tuple[Array, Any]:
        model_state, text = state or (None, None)
        xs, T = to_device(xs), xs.shape[1]
        text = xs if text is None else concatenate(text, xs)
        if text.shape[1] > context:
            text = text[:, -max(context // 2, T) :]
            model_state, xs = None, text
        scores, model_state = read(model_state, xs)
        return scores[:, -T:], (model_state, text)

    return read_on
