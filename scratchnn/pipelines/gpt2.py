"""Opening a published GPT-2: its safetensors go into the layers of a `TransformerLM`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
lazy import safetensors

from scratchnn.errors import InputError
from scratchnn.layers.initial_weights import to_be_loaded
from scratchnn.layers.tied import assign, distinct
from scratchnn.models.transformer import TransformerLM
from scratchnn.pipelines.writer import Writer
from scratchnn.text.byte_pairs import NEEDS_THE_EXTRA, BytePairs, rules_from

PREFIX = "hf:"
FILES = ["config.json", "tokenizer.json", "vocab.json", "merges.txt", "model*.safetensors"]
ACTIVATIONS = {"gelu_new": "gelu", "gelu_pytorch_tanh": "gelu", "gelu_fast": "gelu", "relu": "relu"}
USUAL = {
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "add_cross_attention": False,
}


def download(name: str) -> Path:
    """Into Hugging Face's cache, unless it is there. The weights come only if they can be used."""
    try:
        from huggingface_hub import snapshot_download
    except ImportError as error:
        raise InputError(NEEDS_THE_EXTRA) from error

    def fetch(files: list[str]) -> Path:
        try:
            return Path(snapshot_download(name, allow_patterns=files))
        except Exception as error:  # the kinds differ from one version of it to the next
            raise InputError(
                f"could not download {name} ({str(error).strip().splitlines()[0]}). "
                "Check the name and the network, or give a folder that holds its files"
            ) from error

    _read_config(fetch(FILES[:1]), name)
    return fetch(FILES)


def _read_config(folder: Path, name: str) -> dict[str, Any]:
    try:
        config = dict(json.loads((folder / "config.json").read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{name} has no config.json that can be read ({error})") from error
    if config.get("model_type") != "gpt2":
        raise InputError(f"{name} is a {config.get('model_type')} model; only gpt2 can be opened")
    unusual = [key for key, value in USUAL.items() if config.get(key, value) != value]
    if unusual or config.setdefault("activation_function", "gelu_new") not in ACTIVATIONS:
        key = (unusual or ["activation_function"])[0]
        raise InputError(
            f"{name} is a kind of GPT-2 that is not built here: {key} is {config[key]}"
        )
    return config


def load_gpt2(source: str | Path) -> Writer:
    """`source` is a folder, or hf: and a name on Hugging Face."""
    name = str(source).removeprefix(PREFIX)
    folder = download(name) if str(source).startswith(PREFIX) else Path(source)
    config, paths = _read_config(folder, name), sorted(folder.glob(FILES[-1]))
    if not paths:
        raise InputError(f"{name} has no model.safetensors. Pickled weights are not opened")
    try:
        places, stored = dict[str, tuple[Path, str]](), 0
        for path in paths:
            with safetensors.safe_open(path, "np") as file:
                places |= {key.removeprefix("transformer."): (path, key) for key in file.keys()}  # noqa: SIM118
                stored += sum(int(np.prod(file.get_slice(key).get_shape())) for key in file.keys())  # noqa: SIM118

        def tensor(key: str) -> np.ndarray:
            if key not in places:
                raise InputError(f"{name} lacks the weights {key}")
            with safetensors.safe_open(places[key][0], "np") as file:  # closing it frees its pages
                return file.get_tensor(places[key][1])

        tensor(f"h.{config['n_layer'] - 1}.mlp.c_proj.weight")
        with to_be_loaded(stored):
            model = _new_model(config)
        for param, value in zip(distinct(model.params), _in_our_order(tensor, config), strict=True):
            assign([param], [value], name)
    except (safetensors.SafetensorError, TypeError, KeyError) as error:
        raise InputError(
            f"cannot read {name}: its weights or sizes are damaged, or in bfloat16 ({error})"
        ) from error
    return Writer(model, BytePairs(_tokenizer_rules(folder, name), model.vocab_size))


def _new_model(config: dict[str, Any]) -> TransformerLM:
    return TransformerLM(
        config["vocab_size"],
        config["n_embd"],
        tie_weights=config.get("tie_word_embeddings", True),
        num_layers=config["n_layer"],
        heads=config["n_head"],
        context=config["n_positions"],
        inner_size=config.get("n_inner"),
        activation=ACTIVATIONS[config["activation_function"]],
        eps=config.get("layer_norm_epsilon", 1e-5),
    )


def _in_our_order(tensor: Any, config: dict[str, Any]) -> Iterator[np.ndarray]:
    """Its matrices are (in, out), as ours are. Its queries, keys and values are one matrix."""

    def pair(layer: str) -> list[np.ndarray]:
        return [tensor(f"{layer}.weight"), tensor(f"{layer}.bias")]

    D = config["n_embd"]
    yield tensor("wte.weight")
    yield tensor("wpe.weight")
    for block in (f"h.{k}" for k in range(config["n_layer"])):
        W, b = pair(f"{block}.attn.c_attn")
        yield from (*pair(f"{block}.ln_1"), W[:, :D], b[:D], W[:, D:], b[D:])
        for layer in ("attn.c_proj", "ln_2", "mlp.c_fc", "mlp.c_proj"):
            yield from pair(f"{block}.{layer}")
    yield from pair("ln_f")
    if not config.get("tie_word_embeddings", True):
        yield tensor("lm_head.weight").T
    yield np.zeros(config["vocab_size"])  # it has no bias on its output


def _tokenizer_rules(folder: Path, name: str) -> str:
    if (folder / "tokenizer.json").is_file():
        return (folder / "tokenizer.json").read_text("utf-8")
    parts = [folder / "vocab.json", folder / "merges.txt"]
    if not all(path.is_file() for path in parts):
        raise InputError(f"{name} has no tokenizer.json, nor vocab.json and merges.txt")
    return rules_from(*parts)
