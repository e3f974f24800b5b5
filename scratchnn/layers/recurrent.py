"""A recurrent layer: a cell, run through time. docs/bptt.md derives the backward pass."""

from itertools import accumulate, pairwise

from scratchnn.backend import Array, matmul, scan, to_device, xp
from scratchnn.errors import InputError
from scratchnn.layers.affine import affine, affine_backward
from scratchnn.layers.base import expect_shape, rows
from scratchnn.layers.cell import Cell, State
from scratchnn.layers.dropout import Dropout
from scratchnn.layers.indices import length_mask
from scratchnn.layers.state import Carrier
from scratchnn.layers.time_loop import Weights, step_backward, step_forward


class TimeRecurrent(Carrier):
    """(N, T, D) -> (N, T, H), by the subclass's `cell`. Wx is (D, gates·H), Wh (H, gates·H).

    A `stateful` layer starts each call where the last one ended; gradients still stop there.
    `recurrent_dropout` drops units of h on their way into the gates, the same ones at every step.
    With `reverse`, it reads from the last step to the first.
    """

    cell: type[Cell]

    def __init__(
        self,
        Wx: Array,
        Wh: Array,
        b: Array,
        stateful: bool = False,
        *,
        recurrent_dropout: float = 0.0,
        reverse: bool = False,
    ) -> None:
        name, H = type(self).__name__, len(Wh)
        super().__init__(Wx, Wh, b, *(to_device(W, Wh.dtype) for W in self.cell.new_weights(H)))
        edges = list(accumulate([gates * H for gates in self.cell.products], initial=0))
        expect_shape(f"{name}: Wh", Wh, H, edges[-1])
        expect_shape(f"{name}: Wx", Wx, "D", edges[-1])
        expect_shape(f"{name}: b", b, edges[-1])

        self.columns = [slice(*pair) for pair in pairwise(edges)]  # of each of the cell's products
        self.stateful, self.reverse = stateful, reverse
        self.dropout = Dropout(recurrent_dropout)
        self.dstate: State = ()  # after backward: the gradient of the first state
        self.dpeek: Array | None = None  # and of `peek`

    def forward(
        self,
        xs: Array,
        *,
        lengths: Array | None = None,
        state: State | None = None,
        peek: Array | None = None,
        repeat: int = 0,
    ) -> Array:
        """Steps from `lengths[n]` on are padding: they leave the state alone and output zeros.

        `state` is a first state for this call; parts left out are zero. `peek`, (N, P), is a
        further input, the same at every step, that owns the first P rows of Wx. With `repeat`,
        xs is (N, 1, D), and is read that many times.
        """
        Wx, Wh, b, *own = self.params
        peek = None if peek is None else self._take("peek", peek, "N", "P")
        P = 0 if peek is None else peek.shape[1]
        xs = self._take("xs", xs, "N", 1 if repeat else "T", len(Wx) - P)
        N, T, live = len(xs), repeat or xs.shape[1], None
        if lengths is not None:
            present = length_mask(lengths, N, T)[:, :, None]
            xs, live = xp.where(present[:, : xs.shape[1]], xs, 0), present.astype(xs.dtype)

        # The inputs' part of the gates does not depend on h, so it is done for all steps at once.
        axs = affine(rows(xs), Wx[P:], b).reshape(N, -1, len(b))  # (N, T, gates·H)
        if peek is not None:
            axs += matmul(self._take("peek", peek, N, P), Wx[:P])[:, None]
        if repeat:
            axs = xp.broadcast_to(axs, (N, T, len(b)))

        # Each step: a = ax + h @ Wh, and then the cell.
        keep = self.dropout.draw_mask((N, len(Wh)), Wh.dtype)
        weights = Weights([Wh[:, c] for c in self.columns], keep, own)
        inputs = [axs[:, :, c] for c in self.columns], live
        first = self._complete("the state", self.starting_state(state), N)
        fixed = self.cell.forward, weights, self.learns
        self.state, outputs = scan(step_forward, first, inputs, *fixed, reverse=self.reverse)
        hs, h_prevs, caches = outputs
        self.remember(xs, peek, live, weights, h_prevs, hs, caches)
        return hs

    def backward(self, dhs: Array | None, *, dstate: State = ()) -> Array:
        """`dstate` is the last state's gradient; `dhs` may then be None. Sets `dh` and `dpeek`."""
        (Wx, *_), (dWx, dWh, db, *own_grads) = self.params, self.grads
        xs, peek, live, weights, h_prevs, hs, caches = self.recall()
        N, T, H = hs.shape
        dhs = None if dhs is None else self._take("dhs", dhs, N, T, H)

        # Back through the steps. Only the state's gradient has to be known step by step.
        last, inputs = self._complete("dstate", dstate, N), (caches, dhs, live, hs)
        self.dstate, (das, own_steps) = scan(
            step_backward, last, inputs, self.cell.backward, weights, reverse=not self.reverse
        )

        # The weights served every step, so their gradients are sums over time.
        for c, h_prev in zip(self.columns, h_prevs, strict=True):
            matmul(rows(h_prev).T, rows(das)[:, c], out=dWh[:, c])
        for dW, steps in zip(own_grads, own_steps, strict=True):
            dW[...] = steps.sum(axis=1).reshape(-1, *dW.shape).sum(axis=0)  # over the batch too
        P = len(Wx) - xs.shape[2]
        if peek is not None:
            da = das.sum(axis=1)
            matmul(peek.T, da, out=dWx[:P])
            self.dpeek = matmul(da, Wx[:P].T)
        if xs.shape[1] < T:  # one x was repeated
            das = das.sum(axis=1)
        return affine_backward(rows(xs), Wx[P:], rows(das), dWx[P:], db).reshape(xs.shape)

    def _complete(self, name: str, state: State, N: int) -> State:
        """All the cell's state arrays, (N, H), with zeros for those not given."""
        Wh, parts = self.params[1], []
        if len(state) > self.cell.states:
            raise InputError(f"{type(self).__name__} has no state c")
        for part in [*state, *[None] * (self.cell.states - len(state))]:
            part = xp.zeros((N, len(Wh)), Wh.dtype) if part is None else part
            self.check_rows(name, part, N)
            parts.append(self._take(name, part, N, len(Wh)))
        return parts

    @property
    def dh(self) -> Array | None:
        return self.dstate[0] if self.dstate else None
