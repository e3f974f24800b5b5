"""The model file: weights, architecture and text handling in one safetensors file.

docs/formats.md describes it.
"""

import dataclasses
import json
from pathlib import Path
from typing import Any

import numpy as np

from scratchnn.backend import to_cpu
from scratchnn.errors import InputError
from scratchnn.layers.tied import distinct
from scratchnn.models.attention import AttentionSeq2seq
from scratchnn.models.base import Model, assign
from scratchnn.models.language import BetterRnnlm, BetterRnnlmGen, Rnnlm, RnnlmGen, SimpleRnnlm
from scratchnn.models.peeky import PeekySeq2seq
from scratchnn.models.repeat import RepeatSeq2seq
from scratchnn.models.seq2seq import Seq2seq
from scratchnn.solver import Solver
from scratchnn.storage.atomic import write_atomically
from scratchnn.text.fixed_width import FixedWidth

FORMAT_VERSION = 1
FILE_NAME = "model.safetensors"  # inside a run's folder

MODELS: dict[str, Any] = {
    model.__name__: model
    for model in (
        *(Seq2seq, PeekySeq2seq, AttentionSeq2seq, RepeatSeq2seq),
        *(SimpleRnnlm, Rnnlm, BetterRnnlm, RnnlmGen, BetterRnnlmGen),
    )
}


def save(saved: Model | Solver, path: str | Path) -> None:
    """Write a model, or a Solver with its model, so that `load` needs nothing else."""
    import safetensors.numpy

    model = saved.model if isinstance(saved, Solver) else saved
    if type(model) not in MODELS.values() or not isinstance(model.config.get("cell", ""), str):
        raise InputError(
            "a model file holds no code: save a model or cell of your own by save_params"
        )
    weights = [np.ascontiguousarray(to_cpu(param)) for param in distinct(model.params)]
    header: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "model": type(model).__name__,
        "config": model.config | {"dtype": weights[0].dtype.name},
    }
    if isinstance(saved, Solver):
        header["solver"] = {
            "questions": dataclasses.asdict(saved.questions),
            "answers": dataclasses.asdict(saved.answers),
            "task": saved.task,
        }
    tensors = {f"params.{index}": weight for index, weight in enumerate(weights)}
    metadata = {"scratchnn": json.dumps(header, default=np.generic.item)}
    write_atomically(path, safetensors.numpy.save(tensors, metadata))


def load(path: str | Path) -> Any:
    """What `save` wrote, on the current device. `path` is a model file or a run's folder."""
    import safetensors

    path = Path(path) / FILE_NAME if Path(path).is_dir() else Path(path)
    if not path.is_file():
        raise InputError(f"there is no model file at {path}")
    if path.suffix.lower() == ".pkl":
        raise InputError(f"{path} holds only weights: build the model and call its load_params")
    random_state = np.random.get_state()  # building a model draws weights; loading should not
    try:
        with safetensors.safe_open(path, framework="np") as file:
            header = json.loads((file.metadata() or {})["scratchnn"])
            if header["format_version"] > FORMAT_VERSION:
                raise InputError(f"it has format {header['format_version']}: upgrade scratchnn")
            weights = [file.get_tensor(f"params.{index}") for index in range(len(file.keys()))]
        model = MODELS[header["model"]](**header["config"])
        assign(distinct(model.params), weights, "the file")
        if "solver" not in header:
            return model
        text = header["solver"]
        questions, answers = FixedWidth(**text["questions"]), FixedWidth(**text["answers"])
        return Solver(model, questions, answers, text["task"])
    except InputError as error:
        raise InputError(f"cannot load {path}: {error}") from error
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not a scratchnn model ({error})") from error
    finally:
        np.random.set_state(random_state)
