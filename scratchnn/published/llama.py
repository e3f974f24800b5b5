"""The settings and weights of a model in Llama's design, such as SmolLM2, under our names."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from scratchnn.models.base import MAX_FIXED_WIDTH
from scratchnn.models.blocks import LLAMA
from scratchnn.published.files import Tensors, expect_settings

IMPLEMENTED: dict[str, list[Any]] = {
    "hidden_act": ["silu"],
    "attention_bias": [False],
    "mlp_bias": [False],
    "rope_scaling": [None],
    "rope_type": ["default"],
    "rope_interleaved": [False],
    "partial_rotary_factor": [1],
    "sliding_window": [None],
}


def options(config: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `TransformerLM`."""
    config = config | (config.get("rope_parameters") or {})  # newer files nest these settings
    D, heads = config["hidden_size"], config["num_attention_heads"]
    expect_settings(config, IMPLEMENTED | {"head_dim": [D // heads, None]})
    return LLAMA | {
        "vocab_size": config["vocab_size"],
        "hidden_size": D,
        "tie_weights": config.get("tie_word_embeddings", False),
        "num_layers": config["num_hidden_layers"],
        "heads": heads,
        "kv_heads": config.get("num_key_value_heads"),
        "context": min(config["max_position_embeddings"], MAX_FIXED_WIDTH),
        "inner_size": config["intermediate_size"],
        "eps": config.get("rms_norm_eps", 1e-6),
        "rotary_base": float(config.get("rope_theta", 10_000)),
    }


def weights(tensors: Tensors, num_layers: int) -> Iterator[np.ndarray]:
    """The weights below the output layer, in the order of our `params`.

    PyTorch stores a matrix as (outputs, inputs), so we take its transpose.
    """
    yield tensors["embed_tokens.weight"]
    for block in (f"layers.{k}" for k in range(num_layers)):
        q, k, v, o = (tensors[f"{block}.self_attn.{name}_proj.weight"] for name in "qkvo")
        yield tensors[f"{block}.input_layernorm.weight"]
        yield from (q.T, np.concatenate([k, v]).T, o.T)
        yield tensors[f"{block}.post_attention_layernorm.weight"]
        yield from (tensors[f"{block}.mlp.{name}_proj.weight"].T for name in ("gate", "up", "down"))
    yield tensors["norm.weight"]
