"""The options of a Transformer, and the new layers that those options describe."""

import math
from dataclasses import dataclass
from typing import Any

from scratchnn.backend import Array, xp
from scratchnn.errors import InputError
from scratchnn.layers.activations import GELU, ReLU
from scratchnn.layers.affine import TimeAffine, time_linear
from scratchnn.layers.base import Layer
from scratchnn.layers.block import Residual, TransformerBlock
from scratchnn.layers.dropout import TimeDropout
from scratchnn.layers.embedding import TimeEmbedding
from scratchnn.layers.multi_head import MultiHeadAttention
from scratchnn.layers.normalization import LayerNorm
from scratchnn.layers.output import Output
from scratchnn.layers.positions import Positions
from scratchnn.layers.rms_norm import RMSNorm
from scratchnn.layers.rotary import Rotary
from scratchnn.layers.sequential import Sequential
from scratchnn.layers.swiglu import SwiGLU
from scratchnn.models.architecture import Architecture
from scratchnn.models.base import check_fixed

ACTIVATIONS: dict[str, Any] = {"gelu": GELU, "relu": ReLU, "swiglu": SwiGLU}
NORMALIZATIONS: dict[str, Any] = {"layer": LayerNorm, "rms": RMSNorm}
POSITIONS = ("learned", "rotary")

# The defaults are GPT-2's design. These options give that of Llama and most models since.
LLAMA: dict[str, Any] = {
    "normalization": "rms",
    "positions": "rotary",
    "activation": "swiglu",
    "bias": False,
}


@dataclass
class Blocks(Architecture):
    num_layers: int = 2
    heads: int = 4
    kv_heads: int | None = None  # fewer than `heads` gives grouped-query attention
    context: int = 512  # the most tokens that it can read at once
    inner_size: int | None = None  # of the feed-forward layers: 4D, or with SwiGLU about 8D/3
    activation: str = "gelu"
    normalization: str = "layer"
    eps: float = 1e-5  # what normalisation adds to the variance
    positions: str = "learned"
    rotary_base: float = 10_000.0
    bias: bool = True  # whether the layers inside the blocks have biases
    embedding_scale: float = 0.1
    layer_norm: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        choices = {
            "activation": ACTIVATIONS,
            "normalization": NORMALIZATIONS,
            "positions": POSITIONS,
        }
        for name, known in choices.items():
            if (value := getattr(self, name)) not in known:
                raise InputError(f"{name} is one of {', '.join(known)}, not {value!r}")
        if self.cell != "lstm" or self.recurrent_dropout:
            raise InputError("a Transformer has no cell, and no recurrent dropout")
        if self.kv_heads is not None and (self.kv_heads < 1 or self.heads % self.kv_heads):
            raise InputError(f"{self.heads} heads cannot share {self.kv_heads} kv_heads equally")
        check_fixed("context", self.context)

    def norm(self, D: int) -> Layer:
        return NORMALIZATIONS[self.normalization].from_sizes(D, eps=self.eps, dtype=self.dtype)

    def _affine(self, inputs: int, outputs: int, is_last: bool = False) -> tuple[Array, Any]:
        """With more blocks, the last layer of each part starts with smaller weights."""
        std = (inputs * (2 * self.num_layers if is_last else 1)) ** -0.5
        W = self._normal(inputs, outputs, std)
        return W, xp.zeros(outputs, self.dtype) if self.bias else None

    def input_layers(self, V: int, D: int, table: Array | None = None) -> Sequential:
        """The layers that turn ids into the first block's input. `table` is a shared embedding."""
        embed = self.embedding(V, D) if table is None else TimeEmbedding(table)
        if self.positions == "rotary":  # attention itself takes care of the positions
            return Sequential(embed, TimeDropout(self.dropout_ratio))
        positions = Positions(self._normal(self.context, D, self.embedding_scale))
        return Sequential(embed, positions, TimeDropout(self.dropout_ratio))

    def blocks(self, D: int, *, causal: bool, cross: bool = False) -> list[TransformerBlock]:
        if self.heads < 1 or D % self.heads:
            raise InputError(f"{self.heads} heads cannot share a width of {D} equally")
        rotary = None
        if self.positions == "rotary":
            rotary = Rotary(D // self.heads, self.context, self.rotary_base, dtype=self.dtype)

        def residual(layer: Layer) -> Residual:
            return Residual(self.norm(D), layer, self.dropout_ratio)

        return [
            TransformerBlock(
                residual(self._attention(D, causal=causal, rotary=rotary)),
                residual(self._feed_forward(D)),
                residual(self._attention(D)) if cross else None,
            )
            for _ in range(self.num_layers)
        ]

    def _attention(self, D: int, **options: Any) -> MultiHeadAttention:
        kv_width = 2 * D // self.heads * (self.kv_heads or self.heads)
        weights = *self._affine(D, D), *self._affine(D, kv_width), *self._affine(D, D, True)
        return MultiHeadAttention(*weights, self.heads, **options)

    def _feed_forward(self, D: int) -> Layer:
        is_gated = self.activation == "swiglu"  # it has three matrices, so each one is narrower
        inner = self.inner_size or (8 * math.ceil(D / 3) if is_gated else 4 * D)
        up = time_linear(*self._affine(D, inner))
        down = time_linear(*self._affine(inner, D, True))
        if is_gated:
            return SwiGLU(time_linear(*self._affine(D, inner)), up, down)
        return Sequential(up, ACTIVATIONS[self.activation](), down)

    def output_layers(self, D: int, V: int, table: Array | None) -> Output:
        W = self.matrix(D, V) if table is None else table.T
        return Output(
            self.norm(D),
            TimeDropout(self.output_dropout or 0),
            TimeAffine(W, xp.zeros(V, self.dtype)),
        )
