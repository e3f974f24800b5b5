"""The files in tests/files were written by the releases whose formats they are named after."""

import json
import shutil

import numpy as np
import pytest
from helpers import ROOT, assert_all_close
from small_runs import train

import scratchnn as nn
from scratchnn.upgrades.runs import upgrade_record

FILES = ROOT / "tests" / "files"


def test_a_file_of_format_1_still_opens():
    solver = nn.load(FILES / "format_1.safetensors")
    assert solver.solve(["ab", "bca", "c"]) == ["ba", "acb", "c"]


def test_files_of_format_2_still_open():
    writer = nn.load(FILES / "writer_2.safetensors")
    assert writer.generate("one", 4, temperature=0) == "one two three\none"
    translator = nn.load(FILES / "translator_2.safetensors")
    assert translator(["one two", "two"]) == ["un deux", "deux"]


def test_a_file_of_format_3_still_opens():
    translator = nn.load(FILES / "translator_3.safetensors")
    assert translator("One TWO") == "un deux" and translator.lexicon is None


def test_a_checkpoint_of_format_2_still_resumes(tmp_path, monkeypatch):
    draw = nn.Dropout.draw_mask

    def as_0_3_drew(self, shape, dtype):
        mask = draw(self, shape[::-1], dtype)
        return mask if mask is None else mask.T

    monkeypatch.setattr(nn.Dropout, "draw_mask", as_0_3_drew)
    path = tmp_path / "c"
    path.write_bytes((FILES / "checkpoint_2.safetensors").read_bytes())
    assert_all_close(train("peeky", path, seed=9)[0], train("peeky", None)[0], 1e-6)


@pytest.mark.parametrize(
    "file", ["3_residual", "4_attention-both-ways", "4_tied-rnnlm", "4_transformer"]
)
def test_a_checkpoint_of_format_3_or_4_ends_like_an_unbroken_run(file, tmp_path):
    path = shutil.copy(FILES / f"checkpoint_{file}.safetensors", tmp_path)
    assert_all_close(train(file[2:], path, seed=9)[0], train(file[2:], None)[0], 1e-6)


def test_a_regressor_from_before_scaling_predicts_as_it_did(tmp_path):
    x = np.random.default_rng(0).normal(3, 2, (12, 4, 2))
    data = x, x[:, -1, 0]
    from_pickle, resumed = (nn.Regressor(2, 3, dtype="float64") for _ in range(2))
    from_pickle.load_params(FILES / "regressor_4.pkl")
    path = shutil.copy(FILES / "checkpoint_4_regressor.safetensors", tmp_path)
    nn.Trainer(resumed, nn.Adam(0.1)).fit(*data, 3, 4, valid=data, checkpoint=path)

    for model in (nn.load(FILES / "regressor_4.safetensors"), from_pickle, resumed):
        assert model.predict(x)[:2, -1, 0] == pytest.approx([2.10421863, 1.69995072])


def test_a_run_that_recorded_gpu_mode_still_resumes(script, tmp_path):
    options = ["--examples", 200, "--epochs", 1, "--hidden-size", 8]
    script("ch_arith/train_seq2seq.py", *options, "--out", "run")
    record = json.loads((tmp_path / "run" / "options.json").read_bytes())
    record["options"]["gpu_mode"] = record["options"].pop("mode")
    del record["options"]["cell"]
    (tmp_path / "run" / "options.json").write_text(json.dumps(record))
    (tmp_path / "run" / "model.safetensors").unlink()

    script("ch_arith/train_seq2seq.py", "--resume", "run")
    assert isinstance(nn.load(tmp_path / "run"), nn.Solver)


@pytest.mark.parametrize(
    ("options", "layers", "repeats"),
    [
        ({"task": "sqrt"}, 1, []),
        ({"task": None, "layers": 3}, 3, [1, 1, 10, 2]),
        ({"task": "sqrt", "show_work": True, "transformer": True}, 2, [4, 4, 4, 2]),
        ({"data": "sums.txt"}, 1, []),
    ],
)
def test_an_arithmetic_run_of_0_5_keeps_the_settings_that_it_did_not_record(
    options, layers, repeats
):
    record = upgrade_record({"options": options | {"job": "arith train"}, "recipe": {}})
    assert record["recipe"] == {"layers": layers, "repeats": repeats}
