"""Transformers: no recurrence, only attention. Every step is computed at once."""

import functools
from itertools import islice
from typing import Any

from scratchnn.backend import Array, add, concatenate, to_device
from scratchnn.decoding import Step
from scratchnn.decoding.sampling import Sampler
from scratchnn.errors import InputError
from scratchnn.layers.composite import Composite
from scratchnn.layers.indices import lengths_if_padded
from scratchnn.layers.stepping import can_resume
from scratchnn.layers.walk import for_use
from scratchnn.models.answering import start_ids
from scratchnn.models.attention import AttentionSeq2seq
from scratchnn.models.base import Model
from scratchnn.models.blocks import Blocks
from scratchnn.models.language import LanguageModel
from scratchnn.models.seq2seq import Decoder


class TransformerLM(LanguageModel):
    """GPT-2's design: embedding and positions -> causal blocks -> scores. `options` are `Blocks`'s.

    It carries nothing from one call to the next, so it knows at most `context` tokens.
    """

    options_type = Blocks

    def __init__(
        self, vocab_size: int, hidden_size: int, *, tie_weights: bool = True, **options: Any
    ) -> None:
        self._configure(
            {"tie_weights": tie_weights, **options}, vocab_size=vocab_size, hidden_size=hidden_size
        )
        arch, V, D = Blocks(**options), vocab_size, hidden_size
        self.context = arch.context
        self.embed = arch.reading(V, D)
        self.blocks = arch.blocks(D, causal=True)
        self.output = arch.scoring(D, V, self.embed.params[0] if tie_weights else None)
        self.loss_layer = arch.loss()
        super().__init__(self.embed, *self.blocks, self.output)

    def predict(self, xs: Array, train_flg: bool = False) -> Array:
        """The scores, (N, T, V)."""
        is_private = self._in_forward or train_flg or not self.learns
        return (self if is_private else for_use(self)).scores(xs)

    def new_reader(self) -> Step:
        """When its context is full, it forgets, and reads the later half again."""
        read, resumes = super().new_reader(), all(map(can_resume, self.layers))

        def read_on(state: Any, xs: Array) -> tuple[Array, Any]:
            states, seen = state or (None, None)
            xs = to_device(xs)
            seen, new = xs if seen is None else concatenate(seen, xs), xs.shape[1]
            if seen.shape[1] > self.context:
                states, seen = None, seen[:, -max(self.context // 2, new) :]
            states = states if resumes else None
            scores, states = read(states, seen if states is None else xs)
            return scores[:, -new:], (states, seen)

        return read_on

    def new_step(self) -> Step:
        read = self.new_reader()

        def step(state: Any, ids: Array) -> tuple[Array, Any]:
            scores, state = read(state, ids[:, None])
            return scores[:, 0], state

        return step

    def generate(self, start_id: int, skip_ids: Any = None, sample_size: int = 100) -> list[int]:
        """`sample_size` ids, beginning with `start_id`."""
        start, sampler = (
            start_ids(start_id, 1, self.vocab_size),
            Sampler(self.vocab_size, skip_ids=skip_ids),
        )
        drawn = islice(sampler.run(self.new_step(), None, start), max(sample_size - 1, 0))
        return [start.item(), *(ids.item() for ids in drawn)][:sample_size]


class TransformerEncoder(Composite):
    """(N, S) ids -> the memory, (N, S, D). Each step sees the whole question."""

    def __init__(self, V: int, D: int, arch: Blocks) -> None:
        self.embed, self.blocks, self.norm = (
            arch.reading(V, D),
            arch.blocks(D, causal=False),
            arch.norm(D),
        )
        super().__init__(self.embed, *self.blocks, self.norm)

    def forward(self, xs: Array) -> Array:
        hs, lengths = self.embed.forward(xs), lengths_if_padded(xs)
        for block in self.blocks:
            hs = block.forward(hs, lengths=lengths)
        return self.norm.forward(hs)

    def backward(self, dout: Any) -> None:
        for layer in reversed(self.layers):
            dout = layer.backward(dout)


class TransformerDecoder(Decoder):
    """Each step sees the answer so far, and the whole of the memory."""

    def __init__(self, V: int, D: int, arch: Blocks, table: Array | None) -> None:
        self.embed: Any = arch.reading(V, D, table)
        self.blocks, self.affine = (
            arch.blocks(D, causal=True, cross=True),
            arch.scoring(D, V, table),
        )
        Composite.__init__(self, self.embed, *self.blocks, self.affine)

    def forward(self, xs: Array, memory: Array) -> Array:
        hs = self.embed.forward(xs)
        for block in self.blocks:
            hs = block.forward(hs, memory, lengths=self.source_lengths)
        return self.affine.forward(hs)

    def backward(self, dscores: Array) -> Array:
        dhs, dmemories = self.affine.backward(dscores), []
        for block in reversed(self.blocks):
            dhs, dmemory = block.backward(dhs)
            dmemories.append(dmemory)
        self.embed.backward(dhs)
        return functools.reduce(add, dmemories)  # every block read the memory

    @property
    def attention(self) -> Any:
        """The top block's look at the question."""
        return self.blocks[-1].layers[1].layer


class TransformerSeq2seq(AttentionSeq2seq):
    """It is used as any `Seq2seq` is. With `tie_weights`, one embedding serves both sides and the
    output. `options` are those of `Blocks`."""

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
        sizes = {
            "vocab_size": vocab_size,
            "hidden_size": hidden_size,
            "target_vocab_size": target_vocab_size,
        }
        self._configure({"tie_weights": tie_weights, **options}, **sizes)
        if tie_weights and self.target_vocab_size != vocab_size:
            raise InputError("tied weights need one vocabulary for both sides")
        arch = Blocks(**options)
        self.encoder = TransformerEncoder(vocab_size, hidden_size, arch)
        table = self.encoder.params[0] if tie_weights else None
        self.decoder = TransformerDecoder(self.target_vocab_size, hidden_size, arch, table)
        self.softmax = arch.loss()
        Model.__init__(self, self.encoder, self.decoder)
