"""Finding and reading the files of a published model, in a folder or on Hugging Face."""

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
lazy import safetensors

from scratchnn.errors import InputError
from scratchnn.notices import notify
from scratchnn.text.byte_pairs import from_the_hub_extra

PREFIX = "hf:"
CONFIG, WEIGHTS = "config.json", "model*.safetensors"
FILES = [CONFIG, WEIGHTS, "tokenizer*.json", "chat_template.jinja", "vocab.json", "merges.txt"]


def is_published(source: str | Path) -> bool:
    return str(source).startswith(PREFIX) or (Path(source) / CONFIG).is_file()


def in_the_cache(name: str, revision: str | None) -> Path | None:
    """The folder of a model that has been downloaded before. Looking for it needs no network."""
    hub = from_the_hub_extra("huggingface_hub")
    with contextlib.suppress(OSError, ValueError):
        found = hub.snapshot_download(
            name, revision=revision, allow_patterns=FILES, local_files_only=True
        )
        return Path(found) if any(Path(found).glob(WEIGHTS)) else None
    return None


def download(name: str, revision: str | None, files: list[str]) -> Path:
    """Download those files into Hugging Face's cache. The folder is named after the revision."""
    hub = from_the_hub_extra("huggingface_hub")
    if WEIGHTS in files:
        notify(f"downloading {name} from Hugging Face. It is kept for the next time")
    try:
        return Path(hub.snapshot_download(name, revision=revision, allow_patterns=files))
    except Exception as error:  # the kinds differ from one version of it to the next
        raise InputError(
            f"the download failed ({str(error).strip().splitlines()[0]}). "
            "Check the name and the network, or give a folder that holds its files"
        ) from error


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"it has no {path.name} that can be read ({error})") from error


def expect_settings(config: Mapping[str, Any], implemented: Mapping[str, list[Any]]) -> None:
    """Refuse a configuration that we do not implement. A setting that is left out is the usual."""
    for key, values in implemented.items():
        if config.get(key, values[0]) not in values:
            raise InputError(f"its {key} is {config[key]}, which is not implemented here")


class Tensors:
    """The arrays in a folder's safetensors files. Each is read only when it is asked for."""

    def __init__(self, folder: Path) -> None:
        from_the_hub_extra("ml_dtypes")  # importing it gives NumPy the type bfloat16
        self.places: dict[str, tuple[Path, str]] = {}
        self.count = 0  # of all their numbers
        for path in sorted(folder.glob(WEIGHTS)):
            with safetensors.safe_open(path, "np") as file:
                for key in list(file.keys()):
                    self.places[key.removeprefix("transformer.").removeprefix("model.")] = path, key
                    self.count += int(np.prod(file.get_slice(key).get_shape()))
        if not self.places:
            raise InputError("it has no model.safetensors. Pickled weights are not opened")

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self.places:
            raise InputError(f"it lacks the weights {name}")
        path, key = self.places[name]
        with safetensors.safe_open(path, "np") as file:  # closing the file frees its pages
            return file.get_tensor(key)
