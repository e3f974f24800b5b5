"""`scan`: a step, repeated through time. It is a Python loop, or that same loop compiled."""

from collections.abc import Callable
from typing import Any

from scratchnn.backend.device import Array, current, xp
from scratchnn.backend.fusion import (
    Fused,
    Runner,
    is_debugging,
    new_trace,
    on_symbols,
    require_one_type,
    runner,
    strides_of,
)
from scratchnn.backend.nested import leaves, map_leaves
from scratchnn.backend.planning import Plan, Planner
from scratchnn.backend.tracing import Symbol, UntraceableError, View, view_of


def scan(
    step: Callable[..., Any],
    state: Any,
    sequences: Any,
    *fixed: Any,
    reverse: bool = False,
    name: str = "",
) -> tuple[Any, Any]:
    """For each t:  state, outputs[:, t] = step(state, sequences[:, t], *fixed).

    Returns the last state and the outputs. Each of these may be several arrays, in tuples.
    The loop is compiled if `step` is `@fused`. If that fails, a notice calls the step by `name`.
    """
    if isinstance(step, Fused):
        call, name = (reverse, state, sequences, fixed), name or step.function.__name__
        if not is_debugging():
            run, arrays = step.programs.find(_record, step.function, call, name)
            if run:
                return run(arrays)
        step = step.function

    T = leaves(sequences)[0].shape[1]
    outputs = [None] * T
    for t in reversed(range(T)) if reverse else range(T):
        inputs = map_leaves(lambda sequence, t=t: sequence[:, t], sequences)
        state, outputs[t] = step(state, inputs, *fixed)
    return state, _stacked(outputs)


class _ByStep:
    """Holds one Python object for each time step, and is indexed like an array, by [:, t]."""

    def __init__(self, items: list[Any]) -> None:
        self.items, self.shape = items, (None, len(items))

    def __getitem__(self, index: tuple[slice, int]) -> Any:
        return self.items[index[1]]


def _stacked(items: list[Any]) -> Any:
    """Join the outputs of all the steps. Each array in them gains a time axis."""
    first, is_one_kind = items[0], len(set(map(type, items))) == 1
    if is_one_kind and type(first) in (tuple, list) and len(set(map(len, items))) == 1:
        return type(first)(_stacked(list(parts)) for parts in zip(*items, strict=True))
    if is_one_kind and isinstance(first, xp.ndarray) and first.ndim > 0:
        sequence = xp.empty((len(first), len(items), *first.shape[1:]), first.dtype)
        for t, item in enumerate(items):
            sequence[:, t] = item
        return sequence
    return None if is_one_kind and first is None else _ByStep(items)


def _record(step: Any, call: Any, arrays: list[Array]) -> Runner:
    """Trace one step, and plan a loop in which each view moves on by one time step per round."""
    require_one_type(arrays)
    reverse, state, sequences, fixed = call
    trace, states, timed = new_trace(arrays), leaves(state), leaves(sequences)
    axes = [getattr(x, "ndim", 0) for x in states + timed]
    if axes != [2] * len(states) + [3] * len(timed):
        raise UntraceableError(
            "it has a state or a cache that is not of shape (N, H), such as a matrix for each row"
        )
    T, plan = timed[0].shape[1], Plan(len(arrays), trace.dtype)
    if any(x.shape[1] != T for x in timed):
        raise UntraceableError("the sequences differ in length")

    def in_time(array: int, shape: tuple[int, ...], strides: tuple[int, ...]) -> View:
        offset, along = ((T - 1) * strides[1], -strides[1]) if reverse else (0, strides[1])
        return view_of(array, shape[::2], strides[::2])._replace(offset=offset, step=along)

    views, shapes, first_copies, next_views = [], [], [], []
    for k, x in enumerate(arrays):
        is_a_sequence = len(states) <= k < len(axes)
        view = (in_time if is_a_sequence else view_of)(k, x.shape, strides_of(x))
        if k < len(states):  # a state has two buffers: a step reads one and writes the other
            (N, H), first = x.shape, trace.argument(view, x.shape)
            view = View(plan.new_array(2, N, H), N, H, H, flip=N * H)
            next_views.append(view._replace(offset=N * H, flip=-N * H))
            first_copies.append((first.place, view))
        views.append(view)
        shapes.append(x.shape[::2] if is_a_sequence else x.shape)
    symbols = list(map(trace.argument, views, shapes, strict=True))
    next_state, outputs = on_symbols(step, (state, sequences, *fixed), symbols)

    if [x.shape for x in leaves(next_state)] != [x.shape for x in states]:
        raise UntraceableError("the step changes the shape of its state")
    if any(x.node.detail != view for x, view in zip(symbols, views, strict=True)):
        raise UntraceableError("the step writes to its arguments")
    wanted = [(x.place, view) for x, view in zip(leaves(next_state), next_views, strict=True)]

    def sequence_for(x: Symbol) -> int:
        if x.ndim != 2:
            raise UntraceableError("a step's output is (N, H)")
        (N, H), array = x.shape, plan.new_array(len(x), T, x.shape[1])
        wanted.append((x.place, in_time(array, (N, T, H), (T * H, H, 1))))
        return array

    buffers = iter(next_views)
    places = (
        map_leaves(lambda _: next(buffers).array, next_state),
        map_leaves(sequence_for, outputs),
    )
    plan.steps, plan.before = T, Planner(plan, trace.nodes, first_copies, current.gpu).stages
    plan.stages = Planner(plan, trace.nodes, wanted, current.gpu).stages
    run = runner(plan, places)

    def run_loop(arrays: list[Array]) -> Any:
        both, sequences = run(arrays)
        return map_leaves(lambda buffers: buffers[T % 2], both), sequences

    return run_loop
