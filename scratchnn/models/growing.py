"""Giving a trained model more tokens, so that it can go on learning from new text."""

from contextlib import nullcontext
from typing import Any

from scratchnn.backend import to_cpu
from scratchnn.errors import InputError
from scratchnn.layers.initial_weights import to_be_loaded
from scratchnn.models.base import Model


def with_vocabulary[Kind: Model](model: Kind, vocab_size: int, **changes: Any) -> Kind:
    """Copy the model with room for more tokens, which start untrained and unlikely.

    `changes` are further options of the constructor, such as `dropout_ratio`.
    """
    if vocab_size < model.vocab_size:
        raise InputError(f"a vocabulary of {model.vocab_size:,} cannot shrink to {vocab_size:,}")
    config: dict[str, Any] = model.config | changes | {"vocab_size": vocab_size}
    with to_be_loaded(model.count_params()) if vocab_size == model.vocab_size else nullcontext():
        grown = type(model)(**config)
    for new, old in zip(grown.params, model.params, strict=True):
        new[tuple(slice(size) for size in old.shape)] = old
    bias = grown.params[-1]  # the bias of the output layer
    bias[model.target_vocab_size :] = float(to_cpu(model.params[-1]).min())
    return grown


def with_shared_vocabulary[Kind: Model](model: Kind, vocab_size: int, **changes: Any) -> Kind:
    """The same for a translation model with one embedding, whose last token has to stay last."""
    grown = with_vocabulary(model, vocab_size, target_vocab_size=vocab_size, **changes)
    swapped = [model.vocab_size - 1, vocab_size - 1]
    for by_token in (grown.params[0], grown.params[-1]):  # the embedding, and the output's bias
        by_token[swapped] = by_token[swapped[::-1]]
    return grown
