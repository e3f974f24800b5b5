"""Frozen weights, which training leaves as they are.

An optimizer is given only lists of arrays, and must still know which ones to leave alone. So this
module keeps track of the frozen layers, and recognises their weights by their addresses in memory.
"""

import weakref
from collections.abc import Sequence
from typing import Any

from scratchnn.backend import Array
from scratchnn.backend.device import address_of

# Each frozen layer, for as long as it exists, with the list of its own weights.
_frozen = weakref.WeakKeyDictionary[Any, Sequence[Array]]()


def mark_frozen(layer: Any, weights: Sequence[Array]) -> None:
    layer.frozen, _frozen[layer] = True, weights


def mark_trainable(layer: Any) -> None:
    layer.frozen = False
    _frozen.pop(layer, None)


def trainable(params: Sequence[Array], grads: Sequence[Array]) -> tuple[list[Array], list[Array]]:
    """Leave out the frozen weights. A tied weight is frozen if any layer that uses it is."""
    frozen = {address_of(W) for weights in list(_frozen.values()) for W in weights}
    if not frozen:
        return list(params), list(grads)
    pairs = [pair for pair in zip(params, grads, strict=True) if address_of(pair[0]) not in frozen]
    return [param for param, _ in pairs], [grad for _, grad in pairs]
