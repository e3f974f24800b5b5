"""Recurrent layers: a cell and the time loop, with weights around them and a state to carry."""

from functools import reduce
from itertools import accumulate, pairwise
from operator import add

from scratchnn.backend import Array, in_order, matmul, xp
from scratchnn.errors import InputError
from scratchnn.layers.base import Layer, expect_shape
from scratchnn.layers.cell import Cell, State
from scratchnn.layers.dropout import Dropout
from scratchnn.layers.gates import TimeGates
from scratchnn.layers.indices import length_mask
from scratchnn.layers.time_loop import TimeLoop
from scratchnn.layers.walk import walk


class TimeRecurrent(Layer):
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
        super().__init__(Wx, Wh, b)
        expect_shape(f"{type(self).__name__}: Wh", Wh, "H", "gates·H")
        width = sum(self.cell.products) * len(Wh)
        expect_shape(f"{type(self).__name__}: Wh", Wh, len(Wh), width)
        expect_shape(f"{type(self).__name__}: Wx", Wx, "D", width)
        expect_shape(f"{type(self).__name__}: b", b, width)

        # Each of the cell's products has its own columns, and computes its gradients as one block.
        edges = accumulate([gates * len(Wh) for gates in self.cell.products], initial=0)
        self.columns = [slice(start, stop) for start, stop in pairwise(edges)]
        self._dW = xp.zeros((len(Wx) + 1 + len(Wh), width), Wh.dtype)
        self.grads = self._unstacked()

        self.stateful, self.reverse, self.train_flg = stateful, reverse, True
        self.dropout = Dropout(recurrent_dropout)
        self.dstate: State = [None]  # after backward: the first state's gradient
        self.dpeek: Array = None  # and the gradient of `peek`
        self.state: State = []  # after forward: the last state
        self._state_was_set = False
        self.keep_caches = True  # scoring needs no backward pass, and is faster without them

    def forward(
        self,
        xs: Array,
        *,
        lengths: Array = None,
        state: State | None = None,
        peek: Array = None,
        repeat: int = 0,
    ) -> Array:
        """Steps from `lengths[n]` on are padding: they leave the state alone and output zeros.

        `state` is a first state for this call; parts left out are zero. `peek`, (N, P), is an
        input that is the same at every step, so it is multiplied only once. It owns the first P
        rows of Wx. With `repeat`, xs is (N, 1, D), and is read that many times.
        """
        Wx, Wh, b = self.params
        if repeat:
            if peek is not None:
                raise InputError("a repeated input is peeked at already: join the two")
            peek = self._take("xs", xs, "N", 1, len(Wx))[:, 0]
            xs = xp.empty((len(peek), repeat, 0), Wx.dtype)
        peek = None if peek is None else self._take("peek", peek, "N", "P")
        P = 0 if peek is None else peek.shape[1]
        xs = self._take("xs", xs, len(peek) if P else "N", "T", len(Wx) - P)
        N, T, _ = xs.shape

        self.cache = None  # the last pass lets go of its memory, which is still warm for this one
        live = keep = None
        if lengths is not None:
            present = length_mask(lengths, N, T)[:, :, None]
            xs, live = xp.where(present, xs, 0), present.astype(xs.dtype)
        if self.train_flg and self.dropout.dropout_ratio:
            keep = self.dropout.draw_mask((N, len(Wh)), xs.dtype)

        products = []
        for c in self.columns:
            constant = None if peek is None else matmul(peek, Wx[:P, c], order="F")
            products.append(TimeGates(Wx[P:, c], Wh[:, c], b[c], xs, constant, keep))

        if state is None:
            state = self.state if self.stateful or self._state_was_set else []
        loop = TimeLoop(self.cell, products, live, self.reverse)
        hs, self.state = loop.forward(self.complete("the state", state, N), self.keep_caches)
        self.cache = (loop, products, peek, repeat) if self.keep_caches else None
        self._state_was_set = False
        return hs

    def backward(self, dhs: Array, *, dstate: State = ()) -> Array:
        """`dstate` is the last state's gradient; `dhs` may then be None. Sets `dh` and `dpeek`."""
        (Wx, Wh, _), (loop, products, peek, repeat) = self.params, self._cached()
        N, T, _ = products[0].das.shape
        dhs = None if dhs is None else in_order(self._take("dhs", dhs, N, T, len(Wh)), "F")
        self.dstate = loop.backward(dhs, self.complete("dstate", dstate, N))

        P = 0 if peek is None else peek.shape[1]
        dxs, dpeek = [], []  # one term from each product
        for product, c in zip(products, self.columns, strict=True):
            dxs.append(product.backward(self._dW[P:, c]))
            if peek is not None:
                dconstant = product.das.sum(axis=1)
                matmul(peek.T, dconstant, out=self._dW[:P, c])
                dpeek.append(matmul(dconstant, Wx[:P, c].T, order="F"))
        for grad, rows in zip(self.grads, self._unstacked(), strict=True):
            if grad.base is not self._dW:  # a copy of the layer no longer has views
                grad[...] = rows
        self.dpeek = reduce(add, dpeek) if dpeek else None
        return self.dpeek[:, None] if repeat else reduce(add, dxs)

    def _unstacked(self) -> list[Array]:
        """dWx, dWh and db, as views of the one matrix in which they are computed."""
        D = len(self.params[0])
        return [self._dW[:D], self._dW[D + 1 :], self._dW[D]]

    def complete(self, name: str, state: State, N: int) -> State:
        """All the cell's state arrays, (N, H), with zeros for those not given."""
        Wh, parts = self.params[1], []
        for part in [*state, *[None] * (self.cell.states - len(state))]:
            if part is None:
                part = xp.zeros((N, len(Wh)), Wh.dtype, "F")
            elif len(part) != N:
                raise InputError(
                    f"{type(self).__name__}: {name} is for a batch of {len(part)}, but this batch "
                    f"has {N} rows. Call reset_state() when the batch size changes."
                )
            parts.append(in_order(self._take(name, part, N, len(Wh)), "F"))
        return parts

    def set_state(self, h: Array, c: Array = None) -> None:
        """The next call starts from here, whether or not the layer is stateful."""
        if c is not None and self.cell.states < 2:
            raise InputError(f"{type(self).__name__} has no state c")
        self.state = [h] if c is None else [h, c]
        self._state_was_set = True

    def reset_state(self) -> None:
        self.state, self._state_was_set = [], False

    @property
    def h(self) -> Array:
        return self.state[0] if self.state else None

    @h.setter
    def h(self, h: Array) -> None:
        self.set_state(h, self.c)

    @property
    def c(self) -> Array:
        return self.state[1] if len(self.state) > 1 else None

    @c.setter
    def c(self, c: Array) -> None:
        self.set_state(self.h, c)

    @property
    def dh(self) -> Array:
        return self.dstate[0]


def runs_only_cells(stack: Layer) -> bool:
    """A short cut is no good if a reader's own layer does more in `forward` than run its cell."""
    layers = [x for x in walk(stack) if hasattr(x, "cell")]
    return all(type(x).forward is TimeRecurrent.forward for x in layers)
