"""Giving a trained language model more tokens, so that it can go on learning from new text."""

from contextlib import nullcontext
from typing import Any

from scratchnn.backend import to_cpu
from scratchnn.errors import InputError
from scratchnn.models.architecture import to_be_loaded
from scratchnn.models.language import LanguageModel


def with_vocabulary(model: LanguageModel, vocab_size: int, **changes: Any) -> LanguageModel:
    """A copy whose further tokens start untrained, and rare. `changes` may set dropout and such."""
    if vocab_size < model.vocab_size:
        raise InputError(f"a vocabulary of {model.vocab_size:,} cannot shrink to {vocab_size:,}")
    config: dict[str, Any] = model.config | changes | {"vocab_size": vocab_size}
    with to_be_loaded(model.count_params()) if vocab_size == model.vocab_size else nullcontext():
        grown = type(model)(**config)
    for new, old in zip(grown.params, model.params, strict=True):
        new[tuple(slice(size) for size in old.shape)] = old
    grown.params[-1][model.vocab_size :] = float(
        to_cpu(model.params[-1]).min()
    )  # the output's bias
    return grown
