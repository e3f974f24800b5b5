"""Transformers have no recurrence, only attention, so all the steps can be computed at once."""

import functools
from typing import Any, Self

from scratchnn.backend import Array, add
from scratchnn.errors import InputError
from scratchnn.layers.base import Layer
from scratchnn.layers.book_style import call, inference_on_copy
from scratchnn.layers.half_precision import widen_for_training
from scratchnn.layers.indices import lengths_if_padded
from scratchnn.layers.lora import add_adapters
from scratchnn.layers.mode import declared_mode
from scratchnn.layers.sequential import Sequential, backward_through, forward_through
from scratchnn.layers.stepping import run_step
from scratchnn.models.aliases import Alias, first_of_type
from scratchnn.models.attention import AttentionSeq2seq
from scratchnn.models.blocks import Blocks
from scratchnn.models.language import LanguageModel
from scratchnn.models.seq2seq import Decoder


class BlockList(Sequential):
    """A Transformer's blocks."""


class TransformerLM(LanguageModel):
    """An embedding, then causal blocks, then the scores. `options` are those of `Blocks`.

    It reads at most `context` tokens. Unlike an `Rnnlm`, it carries no state from one `forward` to
    the next. A `lora_rank` has the same effect as a call of `add_lora`.
    """

    compiled = True
    options_type = Blocks
    origin: Any = None  # for a published model, where it came from
    embed = Alias(lambda model: (model.layers, 0))
    blocks = Alias(first_of_type(BlockList))
    output = Alias(lambda model: (model.layers, -1))

    def __init__(
        self,
        vocab_size: int,
        hidden_size: int,
        *,
        tie_weights: bool = True,
        lora_rank: int | None = None,
        **options: Any,
    ) -> None:
        self.configure(
            {"tie_weights": tie_weights, **options}, vocab_size=vocab_size, hidden_size=hidden_size
        )
        arch, V, D = Blocks(**options), vocab_size, hidden_size
        self.context = arch.context
        embed = arch.input_layers(V, D)
        blocks = BlockList(*arch.blocks(D, causal=True))
        output = arch.output_layers(D, V, embed.params[0] if tie_weights else None)
        self.layers = [embed, blocks, output]
        self.loss_layer = arch.loss()
        if lora_rank is not None:
            self.add_lora(lora_rank)

    def add_lora(self, rank: int = 8) -> Self:
        """Freeze every weight, and give each matrix in the blocks a LoRA adapter to train."""
        if "lora_rank" in self.config:
            raise InputError(
                "this model has LoRA adapters already, and training will go on with them"
            )
        if not 1 <= rank <= self.config["hidden_size"]:
            raise InputError(f"LoRA's rank is from 1 to {self.config['hidden_size']}, not {rank}")
        add_adapters(self.freeze().blocks, rank)
        self.config["lora_rank"] = rank
        return self

    # A published model may have 16-bit weights. A trainer calls `adapt_to` before it starts, and
    # a loop of your own calls `backward` before it updates anything.

    def adapt_to(self, x: Array, t: Array) -> None:
        widen_for_training(self)

    def backward(self, dout: Any = 1) -> None:
        super().backward(dout)
        widen_for_training(self)

    def predict(self, xs: Array, train_flg: bool = False) -> Array:
        """Map ids, (N, T), to scores, (N, T, V). Called by itself, it changes nothing."""
        if train_flg or declared_mode() is not None:
            return super().predict(xs, train_flg)
        with inference_on_copy(self) as model:
            return LanguageModel.predict(model, xs)

    # A class that replaces `predict` gets the slow default `step`, which has no KV cache. This
    # `predict` computes the same scores as its parent's, so we ask for the parent's `step` again.
    step = LanguageModel.step


class TransformerEncoder(Layer):
    """Maps ids, (N, S), to the memory, (N, S, D). Each step sees the whole question."""

    compiled = True

    def __init__(self, V: int, D: int, arch: Blocks) -> None:
        self.embed = arch.input_layers(V, D)
        self.blocks = arch.blocks(D, causal=False)
        self.norm = arch.norm(D)

    def forward(self, xs: Array) -> Array:
        return forward_through([self.embed, *self.blocks, self.norm], xs, lengths_if_padded(xs))

    def backward(self, dmemory: Array) -> None:
        backward_through([self.embed, *self.blocks, self.norm], dmemory)


class TransformerDecoder(Decoder):
    """Each step sees the answer so far, and all of the memory."""

    compiled = True

    def __init__(self, V: int, D: int, arch: Blocks, table: Array | None) -> None:
        self.embed = arch.input_layers(V, D, table)
        self.blocks = arch.blocks(D, causal=True, cross=True)
        self.affine = arch.output_layers(D, V, table)

    def forward(self, xs: Array, memory: Array, *, lengths: Array | None = None) -> Array:
        hs = self.embed.forward(xs)
        for block in self.blocks:
            hs = call(block.forward, hs, memory, lengths=lengths)
        return self.affine.forward(hs)

    def backward(self, dscores: Array) -> Array:
        dhs, dmemories = self.affine.backward(dscores), []
        for block in reversed(self.blocks):
            dhs, dmemory = block.backward(dhs)
            dmemories.append(dmemory)
        self.embed.backward(dhs)
        return functools.reduce(add, dmemories)  # every block has read the memory

    def step(
        self, xs: Array, state: Any, memory: Array, *, lengths: Array | None = None
    ) -> tuple[Array, Any]:
        embed, *blocks, affine = state or [None] * (len(self.blocks) + 2)
        hs, embed = run_step(self.embed, xs, embed)
        for k, block in enumerate(self.blocks):
            hs, blocks[k] = run_step(block, hs, blocks[k], memory, lengths=lengths)
        scores, affine = run_step(self.affine, hs, affine)
        return scores, (embed, *blocks, affine)

    @property
    def attention(self) -> Any:
        """The top block's attention over the question."""
        cross: Any = self.blocks[-1].cross
        return cross.layer


class TransformerSeq2seq(AttentionSeq2seq):
    """An encoder-decoder that is used like any `Seq2seq`. `options` are those of `Blocks`.

    With `tie_weights`, one embedding serves the encoder, the decoder and the output layer.
    """

    compiled = True
    options_type = Blocks

    def __init__(
        self,
        vocab_size: int,
        hidden_size: int,
        *,
        target_vocab_size: int | None = None,
        tie_weights: bool = False,
        **options: Any,
    ) -> None:
        self.configure(
            {"tie_weights": tie_weights, **options},
            vocab_size=vocab_size,
            hidden_size=hidden_size,
            target_vocab_size=target_vocab_size,
        )
        if tie_weights and self.target_vocab_size != vocab_size:
            raise InputError("tied weights need one vocabulary for both sides")
        arch = Blocks(**options)
        self.encoder = TransformerEncoder(vocab_size, hidden_size, arch)
        table = self.encoder.params[0] if tie_weights else None
        self.decoder = TransformerDecoder(self.target_vocab_size, hidden_size, arch, table)
        self.softmax = arch.loss()
