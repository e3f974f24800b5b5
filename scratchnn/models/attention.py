"""Attention: at every step, the decoder looks back at all of the encoder's states, not just h."""

from typing import Any

from scratchnn.backend import Array, concatenate, may_be_true, to_device, xp
from scratchnn.layers.attention import TimeAttention
from scratchnn.layers.book_style import call, scratch_copy
from scratchnn.layers.last_step import LastStep
from scratchnn.layers.mode import Mode, in_mode
from scratchnn.layers.rereading import with_new_inputs
from scratchnn.layers.stepping import is_pointwise, run_step, state_from
from scratchnn.models.architecture import Architecture
from scratchnn.models.seq2seq import Decoder, Encoder, Seq2seq


class AttentionEncoder(Encoder):
    """Maps ids, (N, S), to the h of every step, (N, S, H)."""

    compiled = True

    def forward(self, xs: Array) -> Array:
        super().forward(xs)
        return self.hs

    def backward(self, dhs: Array) -> None:
        self.embed.backward(self.lstm.backward(dhs))


class AttentionDecoder(Decoder):
    """Give it `bidirectional` if the encoder is, so that it takes its first h from both ends."""

    compiled = True
    output_reads_context = True

    def __init__(self, *sizes: Any, bidirectional: bool = False, **named: Any) -> None:
        super().__init__(*sizes, **named)
        self.last_step, self.attention = LastStep(bidirectional=bidirectional), TimeAttention()

    def forward(self, xs: Array, hs_enc: Array, *, lengths: Array | None = None) -> Array:
        """`lengths` are those of the questions."""
        lengths = _lengths_in(hs_enc) if lengths is None else lengths
        self.lstm.set_state(self.last_step.forward(hs_enc, lengths))
        hs = self.lstm.forward(self.embed.forward(xs))
        contexts = call(self.attention.forward, hs_enc, hs, lengths=lengths)
        return self.affine.forward(concatenate(contexts, hs))  # (N, T, 2H)

    def backward(self, dscores: Array) -> Array:
        dout = self.affine.backward(dscores)
        H = dout.shape[2] // 2
        dhs_enc, dhs = self.attention.backward(dout[:, :, :H])
        self.embed.backward(self.lstm.backward(dhs + dout[:, :, H:]))
        return dhs_enc + self.last_step.backward(self.lstm.dh)

    def step(
        self, xs: Array, state: Any, hs_enc: Array, *, lengths: Array | None = None
    ) -> tuple[Array, Any]:
        lengths = _lengths_in(hs_enc) if lengths is None else lengths
        if state is None:
            state = None, state_from(self.lstm, self.last_step.forward(hs_enc, lengths)), None, None
        embed, lstm, attention, affine = state
        xs, embed = run_step(self.embed, xs, embed)
        hs, lstm = run_step(self.lstm, xs, lstm)
        contexts, attention = attention_step(self.attention, hs_enc, hs, attention, lengths)
        scores, affine = run_step(self.affine, concatenate(contexts, hs), affine)
        return scores, (embed, lstm, attention, affine)


def attention_step(
    attention: Any, hs_enc: Array, hs: Array, state: Any, lengths: Array | None
) -> tuple[Array, Any]:
    """`run_step` for an attention layer, whose sequence is its second argument."""
    if is_pointwise(attention):
        return call(attention.forward, hs_enc, hs, lengths=lengths), None
    twin, history = with_new_inputs(attention, hs, state)
    return call(twin.forward, hs_enc, history.inputs, lengths=lengths)[:, -hs.shape[1] :], history


def _lengths_in(hs: Array) -> Array | None:
    """The book's `forward(xs, hs)` passes no lengths, but the padding in hs is zero."""
    hs = to_device(hs)
    if not may_be_true(abs(hs[:, -1]).max(axis=1) == 0):
        return None
    return ((abs(hs).max(axis=2) > 0) * xp.arange(1, hs.shape[1] + 1)).max(axis=1)


class AttentionSeq2seq(Seq2seq):
    compiled = True

    def new_halves(self, D: int | None, H: int, arch: Architecture, bidirectional: bool) -> Any:
        encoder = AttentionEncoder(self.vocab_size, D, H, arch, bidirectional=bidirectional)
        decoder = AttentionDecoder(self.target_vocab_size, D, H, arch, bidirectional=bidirectional)
        return encoder, decoder

    def attention_after(self, xs: Array, ts: Array) -> Any:
        """Read a batch with a copy of the model, and return that copy's attention layer."""
        model = scratch_copy(self)
        with in_mode(Mode.EVALUATION):
            model.forward(xs, ts)
        return model.decoder.attention
