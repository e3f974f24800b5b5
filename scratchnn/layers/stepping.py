"""Using a network: its own forward pass, with the state as an argument and a result.

This is the one decoding step. It runs the code that was trained, a reader's changes included.
"""

from collections.abc import Callable, Sequence
from typing import Any

from scratchnn.backend.replay import can_replay, kept_replay
from scratchnn.layers.indices import already_checked
from scratchnn.layers.state import Carrier
from scratchnn.layers.walk import for_use, walk

type States = Sequence[Any] | None


def carriers(network: Any) -> list[Any]:
    """The layers that carry a state: ours, and any that are written as the book's are."""
    return [
        x
        for x in walk(network)
        if isinstance(x, Carrier) or "h" in getattr(x, "__dict__", ()) and hasattr(x, "set_state")
    ]


def state_of(layer: Any) -> Any:
    return layer.state if isinstance(layer, Carrier) else [layer.h, getattr(layer, "c", None)]


def put_state(layer: Any, state: Any) -> None:
    if isinstance(layer, Carrier):
        layer.state = state
    else:
        layer.h, layer.c = state


def stepper(
    network: Any, run: Callable[..., Any], *, resumes: bool = False
) -> Callable[..., tuple[Any, States]]:
    """`run(network, *inputs)` as a function (states, *inputs) -> (its result, the next states).

    Stateful layers go on from the states. If a call `resumes` a sequence, all layers do.
    """

    def new_step() -> Callable[..., tuple[Any, States]]:
        used = for_use(network)
        layers = [x for x in carriers(used) if resumes or getattr(x, "stateful", False)]

        def step(states: States, *inputs: Any) -> tuple[Any, States]:
            if states is None:
                getattr(used, "reset_state", lambda: None)()
            for k, layer in enumerate(layers):
                if states is None:
                    layer.reset_state()
                else:
                    put_state(layer, states[k])
                layer.resumed = states[k] if resumes and states is not None else ()
            return run(used, *inputs), [state_of(layer) for layer in layers]

        return step

    parts = walk(network)
    has_new_shapes = resumes and any(getattr(x, "state_grows", False) for x in parts)
    if has_new_shapes or not can_replay(parts, resumes):
        return new_step()
    return kept_replay(parts, run, lambda: already_checked()(new_step()))


def can_resume(network: Any) -> bool:
    """A reader's own `forward` may carry anything through time, and so needs the whole sequence."""
    return all(x.forward.__module__.startswith("scratchnn.") for x in walk(network))
