"""A recurrent layer runs a cell through time. docs/bptt.md derives its backward pass."""

from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self

from scratchnn.backend import Array, fused, matmul, scan, to_device, xp
from scratchnn.errors import InputError
from scratchnn.layers.affine import affine, affine_backward
from scratchnn.layers.base import Layer
from scratchnn.layers.cell import Cell, State
from scratchnn.layers.dropout import Dropout
from scratchnn.layers.indices import length_mask
from scratchnn.layers.initial_weights import normal
from scratchnn.layers.mode import keeps_cache
from scratchnn.layers.shapes import expect_shape, rows
from scratchnn.layers.stateful import Stateful
from scratchnn.layers.time_loop import Weights, step_backward, step_forward

COMPILED = {step: fused(step) for step in (step_forward, step_backward)}


class Cache(NamedTuple):
    xs: Array
    peek: Array | None
    padding_mask: Array | None
    weights: Weights
    hs: Array
    h_prevs: list[Array]  # for each recurrent product, what it multiplied by Wh at each step
    cell_caches: Any


class TimeRecurrent(Stateful, Layer):
    """Maps (N, T, D) to (N, T, H) with the subclass's `cell`. Wx is (D, gates·H), Wh (H, gates·H).

    A `stateful` layer starts each `forward` where the last one ended, though gradients stop there.
    `recurrent_dropout` drops units of h on their way into the gates, the same ones at every step.
    With `reverse`, the layer reads from the last step to the first.
    """

    compiled = True  # this becomes False in a subclass whose cell does not say `compiled = True`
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
        name, H, cell = type(self).__name__, len(Wh), self.cell_of_class()
        gates = [*cell.products, cell.input_gates] if cell.input_gates else cell.products
        edges = list(accumulate([count * H for count in gates], initial=0))
        expect_shape(f"{name}: Wh", Wh, H, sum(cell.products) * H)
        expect_shape(f"{name}: Wx", Wx, "D", edges[-1])
        expect_shape(f"{name}: b", b, edges[-1])
        if extra := [to_device(W, Wh.dtype) for W in cell.new_weights(H)]:
            super().__init__(Wx, Wh, b, *extra)

        self.columns = [slice(*pair) for pair in pairwise(edges)]  # those of each product in `a`
        self.stateful, self.reverse = stateful, reverse
        self.dropout = Dropout(recurrent_dropout)
        self.dstate: State = ()  # after backward, the gradient of the first state
        self.dpeek: Array | None = None  # after backward, the gradient of `peek`

    @classmethod
    def cell_of_class(cls) -> type[Cell]:
        cell = getattr(cls, "cell", None)
        if not (isinstance(cell, type) and issubclass(cell, Cell)):
            raise InputError(
                f"{cls.__name__} needs a line `cell = MyCell`, with a subclass of Cell"
            )
        return cell

    @classmethod
    def from_sizes(cls, D: int, H: int, *, dtype: Any = "float32", **options: Any) -> Self:
        cell = cls.cell_of_class()
        recurrent = sum(cell.products) * H
        width = recurrent + cell.input_gates * H
        return cls(
            normal(D, width, dtype), normal(H, recurrent, dtype), xp.zeros(width, dtype), **options
        )

    def forward(self, xs: Array, *, state: State | None = None, **options: Any) -> Array:
        """Run `step` from the state that the layer carries, or from `state`, and keep the last."""
        return self.run_step_from_start(TimeRecurrent.step, xs, state=state, **options)

    def step(
        self,
        xs: Array,
        state: State | None,
        *,
        lengths: Array | None = None,
        peek: Array | None = None,
        repeat: int = 0,
    ) -> tuple[Array, State]:
        """Return hs and the last state. Any part of `state` that is left out is zero.

        Row n is padding from step `lengths[n]` on. `peek`, (N, P), is a further input that is the
        same at every step, and is multiplied by the first P rows of Wx. With `repeat`, xs is
        (N, 1, D) and is read that many times.
        """
        Wx, Wh, b, *extra = self.params
        peek = None if peek is None else self.check_input("peek", peek, "N", "P")
        P = 0 if peek is None else peek.shape[1]
        xs = self.check_input("xs", xs, "N", 1 if repeat else "T", len(Wx) - P)
        N, T, padding_mask = len(xs), repeat or xs.shape[1], None
        if lengths is not None:
            is_real = length_mask(lengths, N, T)[:, :, None]
            xs, padding_mask = xp.where(is_real[:, : xs.shape[1]], xs, 0), is_real.astype(xs.dtype)

        # The input's part of the gates needs no h, so we compute it for all steps at once.
        axs = affine(rows(xs), Wx[P:], b).reshape(N, -1, len(b))  # (N, T, gates·H)
        if peek is not None:
            axs += matmul(self.check_input("peek", peek, N, P), Wx[:P])[:, None]
        if repeat:
            axs = xp.broadcast_to(axs, (N, T, len(b)))

        # Each step computes a = ax + h @ Wh, and then runs the cell.
        Whs = [Wh[:, c] for c in self.columns[: len(self.cell.products)]]
        weights = Weights(Whs, self.dropout.draw_mask((N, len(Wh)), Wh.dtype), extra)
        inputs = [axs[:, :, c] for c in self.columns], padding_mask
        first = self._filled_with_zeros("the state", state or (), N)
        last, (hs, h_prevs, cell_caches) = self._scan(
            step_forward,
            first,
            inputs,
            self.cell.forward,
            weights,
            keeps_cache(),
            reverse=self.reverse,
        )
        if keeps_cache():
            self.cache = Cache(xs, peek, padding_mask, weights, hs, h_prevs, cell_caches)
        return hs, last

    def backward(self, dhs: Array | None, *, dstate: State = ()) -> Array:
        """Return dxs, and set `dh` and `dpeek`. `dstate` is the gradient of the last state."""
        self.check_cache()
        (Wx, *_), (dWx, dWh, db, *extra_grads) = self.params, self.grads
        xs, peek, padding_mask, weights, hs, h_prevs, cell_caches = self.cache
        N, T, H = hs.shape
        dhs = None if dhs is None else self.check_input("dhs", dhs, N, T, H)

        # Go back through the steps. Only the state's gradient has to be found one step at a time.
        inputs = hs, cell_caches, dhs, padding_mask  # hs is there to give the number of steps
        fixed = self.cell.backward, weights, len(self.columns)
        dlast = self._filled_with_zeros("dstate", dstate, N)
        self.dstate, (das, extra_steps) = self._scan(
            step_backward, dlast, inputs, *fixed, reverse=not self.reverse
        )

        # An input that was used at every step gets the sum of the steps' gradients.
        P = len(Wx) - xs.shape[2]
        da_sum = das.sum(axis=1) if P or xs.shape[1] < T else das
        daxs = rows(da_sum if xs.shape[1] < T else das)
        self.dpeek = matmul(da_sum, Wx[:P].T) if P else None
        if self.frozen:
            return matmul(daxs, Wx[P:].T).reshape(xs.shape)

        # So do the weights, and one matrix product does each sum.
        for c, h_prev in zip(self.columns, h_prevs, strict=False):
            matmul(rows(h_prev).T, rows(das)[:, c], out=dWh[:, c])
        for dW, steps in zip(extra_grads, extra_steps, strict=True):
            dW[...] = steps.sum(axis=1).reshape(-1, *dW.shape).sum(axis=0)  # over the batch too
        if P:
            matmul(peek.T, da_sum, out=dWx[:P])
        return affine_backward(rows(xs), Wx[P:], daxs, dWx[P:], db).reshape(xs.shape)

    def current_code(self) -> list[Any]:
        return [*super().current_code(), self.cell.forward.__code__, self.cell.backward.__code__]

    def _scan(self, step: Callable[..., Any], *args: Any, reverse: bool) -> tuple[Any, Any]:
        """Repeat `step` through time. The loop is compiled if the cell or its layer allows it."""
        step = COMPILED[step] if self.cell.compiled or self.compiled else step
        return scan(step, *args, reverse=reverse, name=self.cell.__name__)

    def _filled_with_zeros(self, name: str, state: State, N: int) -> State:
        """Check the parts of a state that are given, and add zeros for the others."""
        Wh, layer = self._own.params[1], type(self).__name__
        shapes, parts = self.cell.state_shapes(len(Wh)), []
        if not isinstance(state, tuple | list) or len(state) > len(shapes):
            raise InputError(f"{layer}: {name} has to be a tuple of at most {len(shapes)} array(s)")
        for k, shape in enumerate(shapes):
            part = state[k] if k < len(state) else None
            if part is not None and len(part) != N:
                raise InputError(
                    f"{layer}: {name} is for a batch of {len(part)}, but this batch has {N} rows. "
                    "Call reset_state() when the batch size changes."
                )
            part = xp.zeros((N, *shape), Wh.dtype) if part is None else part
            parts.append(self.check_input(name, part, N, *shape))
        return parts

    @property
    def dh(self) -> Array | None:
        return self.dstate[0] if self.dstate else None
