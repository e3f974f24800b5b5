"""From a published model's name or folder to a `TransformerLM` and its tokenizer."""

import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
lazy import safetensors

from scratchnn.backend import get_device, to_cpu, to_device
from scratchnn.errors import InputError
from scratchnn.layers.half_precision import replace_weights
from scratchnn.layers.initial_weights import to_be_loaded
from scratchnn.layers.lora import adapter_weights
from scratchnn.layers.shapes import expect_shape
from scratchnn.layers.tied import distinct
from scratchnn.models.transformer import TransformerLM
from scratchnn.published import files, gpt2, llama
from scratchnn.text.byte_pairs import BytePairs, rules_from

DESIGNS: dict[str, Any] = {"gpt2": gpt2, "llama": llama}


class Origin(NamedTuple):
    """Where a model came from. An adapter's file holds this in place of the model's weights."""

    source: str  # hf:NAME, or a folder
    revision: str | None  # the commit on Hugging Face
    fingerprint: int


def fingerprint(model: TransformerLM) -> int:
    """A quick checksum of the weights other than LoRA's. It reads a part of each row and column."""
    adapters, crc = set(map(id, adapter_weights(model))), 0
    for W in distinct(model.params):
        for part in () if id(W) in adapters else (W,) if W.ndim == 1 else (W[::256], W[:, ::256]):
            crc = zlib.crc32(to_cpu(part).astype("f").tobytes(), crc)
    return crc


def open_published(
    source: str | Path, revision: str | None = None
) -> tuple[TransformerLM, BytePairs]:
    """`source` is a folder, or hf: and a name on Hugging Face."""
    name, is_on_the_hub = (
        str(source).removeprefix(files.PREFIX),
        str(source).startswith(files.PREFIX),
    )
    try:
        folder = downloaded(name, revision) if is_on_the_hub else Path(source).resolve()
        model = read_model(folder)
        tokenizer = _read_tokenizer(folder, model.vocab_size)
    except InputError as error:
        raise InputError(f"cannot open {name}: {error}") from error
    except (safetensors.SafetensorError, TypeError, KeyError, ZeroDivisionError) as error:
        raise InputError(
            f"cannot open {name}: its weights or sizes are damaged ({error})"
        ) from error
    place, revision = (source, folder.name) if is_on_the_hub else (folder, None)
    model.origin = Origin(str(place), revision, fingerprint(model))
    return model, tokenizer


def downloaded(name: str, revision: str | None) -> Path:
    if folder := files.in_the_cache(name, revision):
        return folder
    _read_design(files.download(name, revision, [files.CONFIG]))  # refuse before the large download
    return files.download(name, revision, files.FILES)


def _read_design(folder: Path) -> tuple[Any, dict[str, Any]]:
    """Return the module that knows this kind of model, and the arguments of `TransformerLM`."""
    config = files.read_json(folder / files.CONFIG)
    if (kind := config.get("model_type")) not in DESIGNS:
        raise InputError(f"it is a {kind} model, and only {' and '.join(DESIGNS)} are implemented")
    files.expect_settings(config, {"quantization_config": [None]})
    return DESIGNS[kind], DESIGNS[kind].options(config)


def read_model(folder: Path) -> TransformerLM:
    (design, options), tensors = _read_design(folder), files.Tensors(folder)
    with to_be_loaded(tensors.count):
        model = TransformerLM(**options)
    weights = list(design.weights(tensors, options["num_layers"]))
    weights += [] if options["tie_weights"] else [tensors["lm_head.weight"].T]
    weights += [np.zeros(model.vocab_size, "f")]  # these models have no bias on their output
    for index, (W, param) in enumerate(zip(weights, distinct(model.params), strict=True)):
        expect_shape(f"its weight number {index}", W, *param.shape)
        stays_narrow = W.ndim == W.itemsize == 2 and get_device() == "cpu"
        weights[index] = W if stays_narrow else to_device(W.astype("f", "C", copy=False))
    replace_weights(model, weights)
    return model


def _read_tokenizer(folder: Path, size: int) -> BytePairs:
    whole, parts = folder / "tokenizer.json", [folder / "vocab.json", folder / "merges.txt"]
    if not (whole.is_file() or all(path.is_file() for path in parts)):
        raise InputError("it has no tokenizer.json, nor vocab.json and merges.txt")
    rules = whole.read_text("utf-8") if whole.is_file() else rules_from(*parts)

    path, template = folder / "tokenizer_config.json", folder / "chat_template.jinja"
    config = files.read_json(path) if path.is_file() else {}
    tokens = {key: config[key] for key in ("bos_token", "eos_token") if config.get(key)}
    return BytePairs(
        rules,
        size,
        template.read_text("utf-8") if template.is_file() else config.get("chat_template"),
        **{key: x["content"] if isinstance(x, dict) else x for key, x in tokens.items()},
    )
