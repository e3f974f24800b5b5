"""Language models: from the tokens so far, scores for the next one."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from scratchnn.backend import Array, to_cpu, xp
from scratchnn.backend.graphs import replayed
from scratchnn.decoding import Step
from scratchnn.decoding.sampling import Sampler
from scratchnn.errors import InputError
from scratchnn.layers.cell import State
from scratchnn.layers.embedding import SMALL_VOCABULARY
from scratchnn.layers.indices import check_range
from scratchnn.layers.recurrent import runs_only_cells
from scratchnn.layers.stepper import Stepper, TokenStepper
from scratchnn.models.architecture import Architecture
from scratchnn.models.base import Model, training
from scratchnn.models.tagger import Tagger


class Rnnlm(Tagger):
    """Embedding -> recurrent layers -> scores: a tagger whose `ts` is its `xs` one token on.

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
        Model.__init__(self, self.embed, self.stack, self.output)

    def new_step(self, N: int) -> Step:
        """For decoding N rows with the present weights. Its state is a list, one for each layer."""
        if not runs_only_cells(self.stack):
            return self._step_by_forward
        (lowest, *others), is_small = self.stack.layers, self.vocab_size <= SMALL_VOCABULARY
        steppers: list[Any] = [
            TokenStepper(lowest, N, self.embed.look_up(xp.arange(self.vocab_size)))
            if is_small
            else Stepper(lowest, N),
            *(Stepper(layer, N) for layer in others),
        ]

        @replayed  # for a GPU; on the CPU this does nothing
        def step(states: list[State], ids: Array) -> tuple[Array, list[State]]:
            x, next_states = ids if is_small else self.embed.look_up(ids), []
            for stepper, state in zip(steppers, states, strict=True):
                next_states.append(stepper(x, state))
                x = next_states[-1][0]
            return self.output.step(x), next_states

        return step

    def _step_by_forward(self, states: list[State], ids: Array) -> tuple[Array, list[State]]:
        with training(self, False):
            hs = self.stack.forward(self.embed.look_up(ids)[:, None], states=states)
        return self.output.step(hs[:, 0]), [layer.state for layer in self.stack.layers]

    def generate(
        self, start_id: int, skip_ids: Iterable[int] | None = None, sample_size: int = 100
    ) -> list[int]:
        """`sample_size` ids, beginning with `start_id` and going on from the current state."""
        layers, step = self.stack.layers, self.new_step(1)

        def remembering_step(states: list[State], ids: Array) -> tuple[Array, list[State]]:
            scores, states = step(states, ids)
            for layer, state in zip(layers, states, strict=True):
                layer.state = state
            return scores, states

        start = check_range("start_id", to_cpu(start_id).reshape(1), self.vocab_size)
        states = [layer.complete("the state", layer.state, 1) for layer in layers]
        sampler = Sampler(self.vocab_size, skip_ids=skip_ids)
        drawn = islice(sampler.run(remembering_step, states, start), max(sample_size - 1, 0))
        return [start.item(), *(ids.item() for ids in drawn)][:sample_size]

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
