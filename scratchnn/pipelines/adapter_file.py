"""The file of a published model with LoRA holds the adapters, and the name of that model."""

from typing import Any

import numpy as np

from scratchnn.errors import InputError
from scratchnn.layers.lora import adapter_weights
from scratchnn.layers.tied import assign
from scratchnn.models.transformer import TransformerLM
from scratchnn.pipelines.blueprint import keeping_the_random_state
from scratchnn.published.opening import Origin, fingerprint, open_published
from scratchnn.text.byte_pairs import BytePairs


def base_of(model: Any) -> dict[str, Any] | None:
    """Describe the published model, if its weights are unchanged and only adapters were added."""
    if not (type(model) is TransformerLM and model.origin and "lora_rank" in model.config):
        return None
    if fingerprint(model) != model.origin.fingerprint:
        return None
    return {"origin": model.origin._asdict(), "lora_rank": model.config["lora_rank"]}


def open_adapted(base: dict[str, Any], weights: list[np.ndarray]) -> tuple[Any, BytePairs]:
    origin = Origin(**base["origin"])
    model, tokenizer = open_published(origin.source, origin.revision)
    if model.origin.fingerprint != origin.fingerprint:
        raise InputError(f"the weights of {origin.source} have changed since it was trained")
    with keeping_the_random_state():
        model.add_lora(base["lora_rank"])
    assign(adapter_weights(model), weights, "the file")
    return model, tokenizer
