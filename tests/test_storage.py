import os
import pickle
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from helpers import MODELS, assert_all_close, assert_close, batch, build, copies, normal
from hypothesis import given, settings
from hypothesis import strategies as st

import scratchnn as nn
from scratchnn.storage import atomic
from scratchnn.storage.tensor_file import reading_tensors, write_tensors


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


def test_half_precision_halves_the_file_and_loads_as_float32(tmp_path):
    model = nn.Rnnlm(50, 30, 30)
    for name in ("whole", "half"):
        nn.save(model, tmp_path / name, half=name == "half")
    assert (tmp_path / "half").stat().st_size < 0.52 * (tmp_path / "whole").stat().st_size
    assert_all_close(params := nn.load(tmp_path / "half").params, model.params, 1e-3)
    assert params[0].dtype == "f"


@settings(max_examples=300)
@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255))
def test_a_changed_byte_is_refused_or_harmless(tmp_path_factory, place, change):
    original = Path(__file__).parent / "files" / "writer_2.safetensors"
    content, path = bytearray(original.read_bytes()), tmp_path_factory.getbasetemp() / "changed"
    content[int(place**3 * len(content))] ^= change
    path.write_bytes(content)
    try:
        np.testing.assert_equal(nn.load(path).model.params, nn.load(original).model.params)
    except nn.InputError as error:
        assert str(path) in str(error)


def rewrite(path, config=(), **changes):
    with reading_tensors(path, "model") as (header, tensors):
        write_tensors(path, header | changes | {"config": header["config"] | dict(config)}, tensors)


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
        (lambda path: rewrite(path, format_version=99), "upgrade scratchnn"),
        (lambda path: rewrite(path, {"hidden_size": 3}), "has shape"),
        (lambda path: rewrite(path, {"hidden_size": 10**9}), "more than the .* weights it holds"),
        (lambda path: rewrite(path, {"num_layers": 10**12}), "num_layers"),
        (lambda path: path.write_bytes(path.read_bytes()[:-1] + b"x"), "checksum is wrong"),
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


def test_a_brief_hold_on_a_file_is_waited_out(tmp_path, monkeypatch):
    replace, refusals = os.replace, [PermissionError(13, "in use")] * 2

    def held(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr(os, "replace", held)
    atomic.write_atomically(tmp_path / "a", b"new")
    assert (tmp_path / "a").read_bytes() == b"new"


def test_the_saved_model_is_the_live_one(tmp_path):
    model, (xs, ts) = build("seq2seq", cell=nn.TimeGRU), batch()
    model.encoder.embed.params[0] = normal(*model.params[0].shape)
    nn.save(model, tmp_path / "m")
    assert_close(nn.load(tmp_path / "m").forward(xs, ts), model.forward(xs, ts))
