"""GPT-2's settings and weights, under our names."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from scratchnn.published.files import Tensors, expect_settings

ACTIVATIONS = {"gelu_new": "gelu", "gelu_pytorch_tanh": "gelu", "gelu_fast": "gelu", "relu": "relu"}
IMPLEMENTED: dict[str, list[Any]] = {
    "activation_function": list(ACTIVATIONS),
    "scale_attn_weights": [True],
    "scale_attn_by_inverse_layer_idx": [False],
    "add_cross_attention": [False],
}


def options(config: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `TransformerLM`."""
    expect_settings(config, IMPLEMENTED)
    return {
        "vocab_size": config["vocab_size"],
        "hidden_size": config["n_embd"],
        "tie_weights": config.get("tie_word_embeddings", True),
        "num_layers": config["n_layer"],
        "heads": config["n_head"],
        "context": config["n_positions"],
        "inner_size": config.get("n_inner"),
        "activation": ACTIVATIONS[config.get("activation_function", "gelu_new")],
        "eps": config.get("layer_norm_epsilon", 1e-5),
    }


def weights(tensors: Tensors, num_layers: int) -> Iterator[np.ndarray]:
    """The weights below the output layer, in the order of our `params`."""

    def pair(layer: str) -> list[np.ndarray]:
        return [tensors[f"{layer}.weight"], tensors[f"{layer}.bias"]]

    yield tensors["wte.weight"]
    yield tensors["wpe.weight"]
    for block in (f"h.{k}" for k in range(num_layers)):
        W, b = pair(f"{block}.attn.c_attn")  # the queries, keys and values are one matrix
        D = len(W)
        yield from (*pair(f"{block}.ln_1"), W[:, :D].copy(), b[:D], W[:, D:].copy(), b[D:])
        for layer in ("attn.c_proj", "ln_2", "mlp.c_fc", "mlp.c_proj"):
            yield from pair(f"{block}.{layer}")
    yield from pair("ln_f")
