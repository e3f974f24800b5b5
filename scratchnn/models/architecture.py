"""The options that every model shares, and the freshly initialised layers that they describe."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from scratchnn.backend import Array, to_device, xp
from scratchnn.errors import InputError
from scratchnn.layers.affine import TimeAffine
from scratchnn.layers.bidirectional import TimeBidirectional
from scratchnn.layers.dropout import TimeDropout
from scratchnn.layers.embedding import TimeEmbedding, TimeOneHot
from scratchnn.layers.gru import TimeGRU
from scratchnn.layers.losses import TimeSoftmaxWithLoss
from scratchnn.layers.lstm import TimeLSTM
from scratchnn.layers.normalization import LayerNorm
from scratchnn.layers.output import Output
from scratchnn.layers.recurrent import TimeRecurrent
from scratchnn.layers.rnn import TimeRNN
from scratchnn.layers.stack import TimeStack

CELLS: dict[str, type[TimeRecurrent]] = {"lstm": TimeLSTM, "gru": TimeGRU, "rnn": TimeRNN}

MAX_WEIGHTS = 500_000_000
MAX_LAYERS = 100

_stored_weights: ContextVar[int | None] = ContextVar("stored_weights", default=None)


@contextlib.contextmanager
def to_be_loaded(count: int) -> Iterator[None]:
    """A model built in this block draws no weights, and may not need more than `count`."""
    token = _stored_weights.set(count)
    try:
        yield
    finally:
        _stored_weights.reset(token)


@dataclass
class Architecture:
    cell: str | type[TimeRecurrent] = "lstm"  # a name in CELLS, or a time layer of your own
    num_layers: int = 1
    dropout_ratio: float = 0.0  # before each recurrent layer, and before the output layer
    output_dropout: float | None = None  # before the output layer, if it is to differ
    variational: bool = False  # that dropout uses one mask for all of a sequence's steps
    recurrent_dropout: float = 0.0
    layer_norm: bool = False  # before the output layer
    label_smoothing: float = 0.0
    embedding_scale: float = 0.01  # the embeddings' first standard deviation
    dtype: Any = "float32"
    _weights: int = field(default=0, init=False)  # made so far

    def __post_init__(self) -> None:
        if isinstance(self.cell, str) and self.cell not in CELLS:
            raise InputError(f"the cell is one of {', '.join(CELLS)}, not {self.cell!r}")
        if not 1 <= self.num_layers <= MAX_LAYERS:
            raise InputError(f"num_layers is from 1 to {MAX_LAYERS}, not {self.num_layers}")
        if np.dtype(self.dtype).kind != "f":
            raise InputError(f"weights must be floating-point numbers, not {self.dtype}")

    def _normal(self, rows: int, columns: int, std: float) -> Array:
        self._weights += int(rows) * int(columns)
        stored = _stored_weights.get()
        if stored is not None:
            if self._weights > stored:
                raise InputError(f"its sizes call for more than the {stored:,} weights it holds")
            return xp.zeros((rows, columns), self.dtype)
        if self._weights > MAX_WEIGHTS:
            raise InputError(
                f"these sizes make {self._weights:,} weights or more; the limit is {MAX_WEIGHTS:,}"
            )
        return to_device((np.random.randn(rows, columns) * std).astype(self.dtype))

    def matrix(self, inputs: int, outputs: int) -> Array:
        """With variance 1 / inputs, the outputs start out as large as the inputs."""
        return self._normal(inputs, outputs, inputs**-0.5)

    def embedding(self, V: int, D: int | None) -> TimeEmbedding | TimeOneHot:
        if D is None:
            return TimeOneHot(V, self.dtype)
        return TimeEmbedding(self._normal(V, D, self.embedding_scale))

    def recurrent(self, D: int, H: int, **options: bool) -> TimeRecurrent:
        layer = CELLS[self.cell] if isinstance(self.cell, str) else self.cell
        width = sum(layer.cell.products) * H
        Wx, Wh, b = self.matrix(D, width), self.matrix(H, width), xp.zeros(width, self.dtype)
        return layer(Wx, Wh, b, recurrent_dropout=self.recurrent_dropout, **options)

    def stack(
        self,
        D: int,
        H: int,
        *,
        depth: int | None = None,
        bidirectional: bool = False,
        stateful: bool = False,
        residual: bool = False,
    ) -> TimeStack:
        """The output is H wide, so two directions get half of that each."""
        if bidirectional and H % 2:
            raise InputError(f"two directions share the hidden size, so it must be even, not {H}")
        layers: list[Any] = []
        for width in [D] + [H] * ((depth or self.num_layers) - 1):
            if bidirectional:
                halves = (self.recurrent(width, H // 2, reverse=flag) for flag in (False, True))
                layers.append(TimeBidirectional(*halves))
            else:
                layers.append(self.recurrent(width, H, stateful=stateful))
        return TimeStack(
            layers, self.dropout_ratio, variational=self.variational, residual=residual
        )

    def output(self, H: int, V: int, W: Array | None = None) -> Output:
        norm = None
        if self.layer_norm:
            norm = LayerNorm(xp.ones(H, self.dtype), xp.zeros(H, self.dtype))
        ratio = self.dropout_ratio if self.output_dropout is None else self.output_dropout
        W, b = self.matrix(H, V) if W is None else W, xp.zeros(V, self.dtype)
        return Output(norm, TimeDropout(ratio, variational=self.variational), TimeAffine(W, b))

    def loss(self) -> TimeSoftmaxWithLoss:
        return TimeSoftmaxWithLoss(label_smoothing=self.label_smoothing)
