"""Tied weights: one array, or its transpose, that several layers use."""

from collections.abc import Sequence

from scratchnn.backend import Array, fused, to_device
from scratchnn.backend.device import address_of
from scratchnn.errors import InputError
from scratchnn.layers.shapes import expect_shape


def find_ties(params: Sequence[Array]) -> dict[int, tuple[int, bool]]:
    """Map the index of each repeated weight to (its first index, whether it is transposed).

    Weights are tied when they are the same memory. Equal values mean nothing.
    """
    first: dict[object, tuple[int, bool]] = {}
    ties = {}
    for index, param in enumerate(params):
        address = address_of(param)
        layout = (address, param.shape, param.strides)
        if layout in first:
            ties[index] = first[layout]
        else:
            first[address, param.shape[::-1], param.strides[::-1]] = (index, True)
            first[layout] = (index, False)
    return ties


def distinct(params: Sequence[Array]) -> list[Array]:
    ties = find_ties(params)
    return [param for index, param in enumerate(params) if index not in ties]


def remove_duplicate(
    params: Sequence[Array], grads: Sequence[Array]
) -> tuple[list[Array], list[Array]]:
    """Return lists that have each weight once. A tied weight's gradients are added together."""
    ties = find_ties(params)
    for index, (original, transposed) in ties.items():
        _add_to(grads[original], grads[index].T if transposed else grads[index])
    kept = [index for index in range(len(params)) if index not in ties]
    return [params[index] for index in kept], [grads[index] for index in kept]


@fused
def _add_to(total: Array, grad: Array) -> None:
    total += grad


def assign(params: Sequence[Array], values: Sequence[Array], source: str) -> None:
    """Overwrite the weights in place. If any value does not fit, none is written."""
    if len(values) != len(params):
        raise InputError(f"{source} holds {len(values)} arrays, but the model has {len(params)}")
    for index, (param, value) in enumerate(zip(params, values, strict=True)):
        expect_shape(f"array {index} of {source}", value, *param.shape)
    for param, value in zip(params, values, strict=True):
        param[...] = to_device(value, param.dtype)
