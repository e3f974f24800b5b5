"""The book's recurrent language models."""

from typing import Any

from scratchnn.errors import InputError
from scratchnn.layers.book_style import recurrent_layers
from scratchnn.layers.stack import TimeStack
from scratchnn.models.aliases import Alias, first_of_type
from scratchnn.models.architecture import Architecture
from scratchnn.models.language import LanguageModel


class Rnnlm(LanguageModel):
    """An embedding, then recurrent layers, then the scores. `options` are `Architecture`'s.

    It is stateful: `forward`, `predict` and `generate` each continue the text of the last call,
    until `reset_state`. A `Writer` does not use that state, and begins each text afresh.

    With `tie_weights`, the output layer's matrix is the transpose of the embedding.
    """

    compiled = True
    embed = Alias(lambda model: (model.layers, 0))
    stack = Alias(first_of_type(TimeStack))
    output = Alias(lambda model: (model.layers, -1))
    lstm_layers = Alias(lambda model: (vars(model.stack), "layers"))
    lstm_layer = Alias(lambda model: (model.stack.layers, 0))
    rnn_layer = Alias(lambda model: (model.stack.layers, 0))

    def __init__(
        self,
        vocab_size: int = 10000,
        wordvec_size: int | None = 100,
        hidden_size: int = 100,
        *,
        tie_weights: bool = False,
        **options: Any,
    ) -> None:
        self.configure(
            {"tie_weights": tie_weights, **options},
            vocab_size=vocab_size,
            wordvec_size=wordvec_size,
            hidden_size=hidden_size,
        )
        if tie_weights and wordvec_size != hidden_size:
            raise InputError("tied weights need wordvec_size and hidden_size to be equal")
        arch = Architecture(**options)
        embed = arch.embedding(vocab_size, wordvec_size)
        stack = arch.stack(wordvec_size or vocab_size, hidden_size, stateful=True)
        output = arch.output(hidden_size, vocab_size, embed.params[0].T if tie_weights else None)
        self.layers = [embed, stack, output]
        self.loss_layer = arch.loss()

    def get_state(self) -> Any:
        """Return (h, c), or a list of those for several layers. Only an LSTM's c is not None."""
        states = [(layer.h, getattr(layer, "c", None)) for layer in recurrent_layers(self)]
        return states if len(states) > 1 else states[0]

    def set_state(self, state: Any) -> None:
        layers = recurrent_layers(self)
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


class RnnlmGen(Rnnlm):
    """The book's name for an Rnnlm that can `generate`. Here, every language model can."""


class BetterRnnlmGen(BetterRnnlm):
    """The book's name for a BetterRnnlm that can `generate`."""
