"""The options that every model shares, and the new layers that those options describe."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from scratchnn.backend import Array, xp
from scratchnn.errors import InputError
from scratchnn.layers.affine import TimeAffine
from scratchnn.layers.bidirectional import TimeBidirectional
from scratchnn.layers.cell import Cell
from scratchnn.layers.cross_entropy import TimeSoftmaxWithLoss
from scratchnn.layers.dropout import TimeDropout
from scratchnn.layers.embedding import TimeEmbedding, TimeOneHot
from scratchnn.layers.gru import TimeGRU
from scratchnn.layers.initial_weights import normal, weights_in_file
from scratchnn.layers.lstm import TimeLSTM
from scratchnn.layers.normalization import LayerNorm
from scratchnn.layers.output import Output
from scratchnn.layers.recurrent import TimeRecurrent
from scratchnn.layers.rnn import TimeRNN
from scratchnn.layers.stack import TimeStack

CELLS: dict[str, type[TimeRecurrent]] = {"lstm": TimeLSTM, "gru": TimeGRU, "rnn": TimeRNN}

MAX_WEIGHTS = 500_000_000
MAX_LAYERS = 100


def _check_time_layer(cell: Any) -> None:
    if isinstance(cell, type) and issubclass(cell, Cell):
        raise InputError(
            f"{cell.__name__} is only one time step, but a time layer is needed here. Write "
            f"`class TimeMine(nn.TimeRecurrent): cell = {cell.__name__}`, and give TimeMine"
        )
    if not (isinstance(cell, type) and issubclass(cell, TimeRecurrent)):
        raise InputError(f"the cell is a name or a subclass of TimeRecurrent, not {cell!r}")
    cell.cell_of_class()


@dataclass
class Architecture:
    cell: str | type[TimeRecurrent] = "lstm"  # a name in CELLS, or a time layer of your own
    num_layers: int = 1
    dropout_ratio: float = 0.0  # applied before each recurrent layer and the output layer
    output_dropout: float | None = None  # a different ratio for the output layer
    variational: bool = False  # if True, that dropout uses one mask for all the steps of a row
    recurrent_dropout: float = 0.0
    layer_norm: bool = False  # if True, the output layer's input is normalised
    label_smoothing: float = 0.0
    embedding_scale: float = 0.01  # the initial standard deviation of the embeddings
    dtype: Any = "float32"
    _weights: int = field(default=0, init=False)  # how many weights have been drawn so far

    def __post_init__(self) -> None:
        if isinstance(self.cell, str) and self.cell not in CELLS:
            raise InputError(f"the cell is one of {', '.join(CELLS)}, not {self.cell!r}")
        if not isinstance(self.cell, str):
            _check_time_layer(self.cell)
        if not 1 <= self.num_layers <= MAX_LAYERS:
            raise InputError(f"num_layers is from 1 to {MAX_LAYERS}, not {self.num_layers}")
        if np.dtype(self.dtype).kind != "f":
            raise InputError(f"weights must be floating-point numbers, not {self.dtype}")

    def _normal(self, rows: int, columns: int, std: float | None = None) -> Array:
        """Draw a matrix, unless the model would then be larger than the limit."""
        self._weights += int(rows) * int(columns)
        in_file = weights_in_file()
        if in_file is not None and self._weights > in_file:
            raise InputError(f"its sizes call for more than the {in_file:,} weights it holds")
        if in_file is None and self._weights > MAX_WEIGHTS:
            raise InputError(
                f"these sizes make {self._weights:,} weights or more; the limit is {MAX_WEIGHTS:,}"
            )
        return normal(rows, columns, self.dtype, std)

    def matrix(self, inputs: int, outputs: int) -> Array:
        return self._normal(inputs, outputs)

    def embedding(self, V: int, D: int | None) -> TimeEmbedding | TimeOneHot:
        if D is None:
            return TimeOneHot(V, self.dtype)
        return TimeEmbedding(self._normal(V, D, self.embedding_scale))

    def recurrent(self, D: int, H: int, **options: bool) -> TimeRecurrent:
        layer = CELLS[self.cell] if isinstance(self.cell, str) else self.cell
        recurrent = sum(layer.cell.products) * H
        width = recurrent + layer.cell.input_gates * H
        Wx, Wh, b = self.matrix(D, width), self.matrix(H, recurrent), xp.zeros(width, self.dtype)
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
        norm = LayerNorm.from_sizes(H, dtype=self.dtype) if self.layer_norm else None
        ratio = self.dropout_ratio if self.output_dropout is None else self.output_dropout
        W, b = self.matrix(H, V) if W is None else W, xp.zeros(V, self.dtype)
        return Output(norm, TimeDropout(ratio, variational=self.variational), TimeAffine(W, b))

    def loss(self) -> TimeSoftmaxWithLoss:
        return TimeSoftmaxWithLoss(label_smoothing=self.label_smoothing)
