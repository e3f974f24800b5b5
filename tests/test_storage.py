import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from helpers import MODELS, assert_all_close, batch, build, copies

import scratchnn as nn


@pytest.mark.parametrize("name", MODELS)
def test_loaded_equals_saved(name, tmp_path):
    model = build(name, seed=5)
    nn.save(model, tmp_path / "model.safetensors")
    np.random.seed(1)
    loaded = nn.load(tmp_path)
    assert np.random.rand() == np.random.RandomState(1).rand()
    assert type(loaded) is type(model) and loaded.count_params() == model.count_params()
    np.testing.assert_equal(loaded.params, model.params)
    assert loaded.forward(*batch()) == model.forward(*batch())


def test_a_file_of_format_1_still_opens():
    solver = nn.load(Path(__file__).parent / "files" / "format_1.safetensors")
    assert solver.solve(["ab", "bca", "c"]) == ["ba", "acb", "c"]


def rewrite(path, **changes):
    with safetensors.safe_open(path, "np") as file:
        header = json.loads(file.metadata()["scratchnn"]) | changes
    safetensors.numpy.save_file(
        safetensors.numpy.load_file(path), path, {"scratchnn": json.dumps(header)}
    )


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), "no model file"),
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "damaged"),
        (lambda path: path.write_text("hello"), "not a scratchnn model"),
        (
            lambda path: safetensors.numpy.save_file({"w": np.ones(2)}, path),
            "not a scratchnn model",
        ),
        (lambda path: rewrite(path, format_version=2), "upgrade scratchnn"),
        (lambda path: rewrite(path, model="PeekySeq2seq"), "has shape"),
    ],
)
def test_a_bad_model_file_is_named(damage, message, tmp_path):
    path = tmp_path / "m.safetensors"
    nn.save(build("seq2seq"), path)
    damage(path)
    with pytest.raises(nn.InputError, match=message):
        nn.load(path)


def test_a_failed_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    path = tmp_path / "m.safetensors"
    nn.save(build("seq2seq"), path)

    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="m.safetensors"):
        nn.save(build("peeky"), path)
    assert type(nn.load(path)) is nn.Seq2seq and list(tmp_path.iterdir()) == [path]


def test_save_params_and_the_books_float16_pickles(tmp_path, monkeypatch, device):
    monkeypatch.chdir(tmp_path)
    model, other = build("tied-rnnlm"), build("tied-rnnlm", seed=1)
    model.save_params()
    other.load_params("BetterRnnlm.pkl")
    assert_all_close(other.params, model.params)

    halves = [param.astype("f2") for param in copies(model.params)]
    Path("book.pkl").write_bytes(pickle.dumps(halves, 3).replace(b"numpy._core", b"numpy.core"))
    other.load_params("book.pkl")
    assert_all_close(other.params, halves)


class Command:
    def __reduce__(self):
        return os.mkdir, ("it-ran",)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda arrays: [*arrays[:-1], np.ones(1)], r"array 5 of .* has shape \(1,\)"),
        (lambda arrays: [*arrays, np.ones(1)], "holds 7 arrays, but the model has 6"),
        (lambda arrays: {"W": arrays[0]}, "not a pickled list"),
        (lambda arrays: [Command()], "mkdir, which was not run"),
    ],
)
def test_a_pickle_that_does_not_fit_changes_nothing(change, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = build("rnnlm")
    before = copies(model.params)
    Path("bad.pkl").write_bytes(pickle.dumps(change([param + 1 for param in before])))
    with pytest.raises(nn.InputError, match=message):
        model.load_params("bad.pkl")
    assert_all_close(model.params, before)
    assert not Path("it-ran").exists()
