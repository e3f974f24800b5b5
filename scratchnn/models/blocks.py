"""The options of a Transformer, and the new layers that those options describe."""

from dataclasses import dataclass

from scratchnn.backend import Array, xp
from scratchnn.errors import InputError
from scratchnn.layers.activations import GELU, ReLU
from scratchnn.layers.affine import TimeAffine
from scratchnn.layers.block import Residual, TransformerBlock
from scratchnn.layers.dropout import TimeDropout
from scratchnn.layers.embedding import TimeEmbedding
from scratchnn.layers.multi_head import MultiHeadAttention
from scratchnn.layers.normalization import LayerNorm
from scratchnn.layers.output import Output
from scratchnn.layers.positions import Positions
from scratchnn.layers.sequential import Sequential
from scratchnn.models.architecture import Architecture
from scratchnn.models.base import check_fixed

ACTIVATIONS = {"gelu": GELU, "relu": ReLU}


@dataclass
class Blocks(Architecture):
    num_layers: int = 2
    heads: int = 4
    context: int = 512  # the most tokens that it can read at once
    inner_size: int | None = None  # the width of the feed-forward layers, by default 4D
    activation: str = "gelu"
    eps: float = 1e-5  # what layer normalisation adds to the variance
    embedding_scale: float = 0.1
    layer_norm: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.activation not in ACTIVATIONS:
            raise InputError(f"the activation is gelu or relu, not {self.activation!r}")
        if self.cell != "lstm" or self.recurrent_dropout:
            raise InputError("a Transformer has no cell, and no recurrent dropout")

    def norm(self, D: int) -> LayerNorm:
        return LayerNorm.from_sizes(D, eps=self.eps, dtype=self.dtype)

    def _affine(self, inputs: int, outputs: int, is_last: bool = False) -> tuple[Array, Array]:
        """With more blocks, the last layer of each part starts with smaller weights."""
        std = (inputs * (2 * self.num_layers if is_last else 1)) ** -0.5
        return self._normal(inputs, outputs, std), xp.zeros(outputs, self.dtype)

    def input_layers(self, V: int, D: int, table: Array | None = None) -> Sequential:
        """The layers that turn ids into the first block's input. `table` is a shared embedding."""
        embed = self.embedding(V, D) if table is None else TimeEmbedding(table)
        positions = Positions(
            self._normal(check_fixed("context", self.context), D, self.embedding_scale)
        )
        return Sequential(embed, positions, TimeDropout(self.dropout_ratio))

    def blocks(self, D: int, *, causal: bool, cross: bool = False) -> list[TransformerBlock]:
        def attention(causal: bool) -> Residual:
            weights = *self._affine(D, D), *self._affine(D, 2 * D), *self._affine(D, D, True)
            layer = MultiHeadAttention(*weights, self.heads, causal=causal)
            return Residual(self.norm(D), layer, self.dropout_ratio)

        def feed_forward() -> Residual:
            inner = self.inner_size or 4 * D
            up, down = (
                TimeAffine(*self._affine(D, inner)),
                TimeAffine(*self._affine(inner, D, True)),
            )
            layer = Sequential(up, ACTIVATIONS[self.activation](), down)
            return Residual(self.norm(D), layer, self.dropout_ratio)

        return [
            TransformerBlock(attention(causal), feed_forward(), attention(False) if cross else None)
            for _ in range(self.num_layers)
        ]

    def output_layers(self, D: int, V: int, table: Array | None) -> Output:
        W = self.matrix(D, V) if table is None else table.T
        return Output(
            self.norm(D),
            TimeDropout(self.output_dropout or 0),
            TimeAffine(W, xp.zeros(V, self.dtype)),
        )
