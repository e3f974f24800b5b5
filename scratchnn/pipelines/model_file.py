"""The model file: weights, architecture and text handling in one safetensors file.

docs/formats.md describes it.
"""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from scratchnn.backend import to_cpu
from scratchnn.errors import InputError
from scratchnn.layers.children import walk
from scratchnn.layers.half_precision import working_type
from scratchnn.layers.lora import adapter_weights
from scratchnn.layers.scaling import Standardize
from scratchnn.layers.tied import assign, distinct
from scratchnn.models.base import Model, check_fixed
from scratchnn.pipelines.adapter_file import base_of, open_adapted
from scratchnn.pipelines.blueprint import blueprint_of, build
from scratchnn.pipelines.solver import Solver
from scratchnn.pipelines.translator import Translator
from scratchnn.pipelines.writer import Writer
from scratchnn.published.files import is_published
from scratchnn.published.opening import open_published
from scratchnn.storage.tensor_file import reading_tensors, write_tensors
from scratchnn.text.fingerprints import Fingerprints
from scratchnn.text.fixed_width import FixedWidth
from scratchnn.text.levels import KINDS
from scratchnn.text.lexicon import Lexicon
from scratchnn.text.poems import Poems
from scratchnn.text.sentences import SourceStyle
from scratchnn.text.tokenizer import Tokenizer
from scratchnn.upgrades.weights import upgrade_model_header, upgrade_weights

FILE_NAME = "model.safetensors"  # inside a run's folder


def save(
    saved: Model | Solver | Writer | Translator, path: str | Path, *, half: bool = False
) -> None:
    """Write a model, or a Solver, Writer or Translator, so that `load` can open it.

    `half` rounds the weights to float16 in the file. They are loaded in the model's own type.
    Of a `Writer` with LoRA on a published model, only the adapters and that model's name are saved.
    """
    model = saved.model if isinstance(saved, Solver | Writer | Translator) else saved
    header = blueprint_of(model) | _text_handling(saved)
    params = distinct(model.params)
    if isinstance(saved, Writer) and (base := base_of(model)):
        header, params = {"base": base, "writer": header["writer"]}, adapter_weights(model)
        header["writer"]["tokenizer"] = None  # it comes with the published model
    exact = {id(W) for layer in walk(model) if isinstance(layer, Standardize) for W in layer.params}
    weights = [
        to_cpu(W).astype(np.float16 if half and id(W) not in exact else working_type(W), copy=False)
        for W in params
    ]
    write_tensors(path, header, {f"params.{k}": W for k, W in enumerate(weights)})


def load(path: str | Path, *, classes: Sequence[type] = ()) -> Any:
    """Open what `save` wrote, on the current device. `path` is a model file or a run's folder.

    `classes` are the classes of your own that the model needs: its own class, or its cell's layer.
    `path` may also be a published model: its folder, or "hf:" and its name, which downloads it.
    """
    if is_published(path):
        return Writer(*open_published(path))
    path = Path(path) / FILE_NAME if Path(path).is_dir() else Path(path)
    if not path.is_file():
        raise InputError(f"there is no model file at {path}")
    if path.suffix.lower() == ".pkl":
        raise InputError(f"{path} holds only weights: build the model and call its load_params")
    with reading_tensors(path, "model") as (header, tensors):
        if "checkpoint" in header:
            raise InputError(f"it is a checkpoint, for resuming. The model is {FILE_NAME}")
        header = upgrade_model_header(header)
        weights = [tensors[f"params.{index}"] for index in range(len(tensors))]
        if "base" in header:
            return _writer(*open_adapted(header["base"], weights), header["writer"])
        model = build(header, classes, sum(weight.size for weight in weights))
        assign(distinct(model.params), upgrade_weights(weights, model), "the file")
        return _with_text_handling(model, header)


def _text_handling(saved: Any) -> dict[str, Any]:
    if isinstance(saved, Solver):
        questions, answers = map(dataclasses.asdict, (saved.questions, saved.answers))
        return {"solver": {"questions": questions, "answers": answers, "task": saved.task}}
    if isinstance(saved, Writer):
        poems = saved.poems and dataclasses.asdict(saved.poems)
        seen = saved.seen and dataclasses.asdict(saved.seen)
        training_text = {"poems": poems, "by_item": saved.by_item, "seen": seen}
        return {"writer": {"tokenizer": _described(saved.tokenizer), **training_text}}
    if isinstance(saved, Translator):
        target = None if saved.target is saved.source else _described(saved.target)
        settings = {"clean": saved.clean, "max_length": saved.max_length}
        settings["style"] = dataclasses.asdict(saved.style)
        settings["lexicon"] = saved.lexicon and dataclasses.asdict(saved.lexicon)
        return {"translator": {"source": _described(saved.source), "target": target, **settings}}
    return {}


def _with_text_handling(model: Any, header: dict[str, Any]) -> Any:
    if text := header.get("solver"):
        questions, answers = FixedWidth(**text["questions"]), FixedWidth(**text["answers"])
        check_fixed("its width", max(questions.width, answers.width))
        return Solver(model, questions, answers, text["task"])
    if text := header.get("writer"):
        return _writer(model, _tokenizer(**text["tokenizer"]), text)
    if text := header.get("translator"):
        source = _tokenizer(**text["source"])
        target = _tokenizer(**text["target"]) if text["target"] else source
        style = SourceStyle(**text["style"])
        lexicon = text["lexicon"] and Lexicon(**text["lexicon"])
        return Translator(model, source, target, text["clean"], text["max_length"], style, lexicon)
    return model


def _writer(model: Any, tokenizer: Tokenizer, text: dict[str, Any]) -> Writer:
    poems = text["poems"] and Poems(**text["poems"])
    seen = text["seen"] and Fingerprints(**text["seen"])
    return Writer(model, tokenizer, poems, text["by_item"], seen)


def _described(tokenizer: Tokenizer) -> dict[str, Any]:
    if type(tokenizer) not in KINDS.values():
        raise InputError("a model file holds no code, so it cannot hold a tokenizer of your own")
    return {"level": tokenizer.level, **tokenizer.settings()}


def _tokenizer(level: str, **settings: Any) -> Tokenizer:
    return KINDS[level](**settings)
