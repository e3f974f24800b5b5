"""Runs that are stopped, killed or diverge."""

import json
import os
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
from arith_recipes import RECIPES
from helpers import ROOT, assert_all_close, batch, build, copies
from small_runs import CORPUS, stop_at, train

import scratchnn as nn
from scratchnn.cli.resuming import as_it_began
from scratchnn.runs.checkpoint import Checkpoint
from scratchnn.storage.tensor_file import reading_tensors
from scratchnn.training.step import TrainingStep


@pytest.mark.parametrize("name", ["tied-rnnlm", "peeky", "residual"])
@pytest.mark.parametrize("step", [1, 4, 5, 8, 14])
def test_a_resumed_run_ends_bit_for_bit_like_an_unbroken_one(name, step, tmp_path):
    path = tmp_path / "checkpoint.safetensors"
    with pytest.raises(nn.Interrupted):
        train(name, path, stop=stop_at(step, [signal.SIGINT, signal.SIGTERM][step % 2]))
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    expected = train(name, None)
    for _ in ("resumed", "and resumed once finished"):
        np.testing.assert_equal(train(name, path, seed=9), expected)


def test_one_trainer_can_go_on_after_a_stop_and_in_a_loop_of_fits(tmp_path):
    def fit(trainer, **options):
        trainer.fit(
            CORPUS[:-1], CORPUS[1:], 1, 4, 5, verbose=False, checkpoint_seconds=0, **options
        )

    whole, broken, later = (nn.RnnlmTrainer(build("rnnlm"), nn.Adam()) for _ in range(3))
    for _ in range(3):
        fit(whole)
    fit(broken, checkpoint=tmp_path / "c")
    with pytest.raises(nn.Interrupted):
        fit(broken, checkpoint=tmp_path / "c", on_checkpoint=stop_at(2))
    fit(broken, checkpoint=tmp_path / "c")
    while later.current_epoch < 3:
        fit(later, checkpoint=tmp_path / "c")
    np.testing.assert_equal(later.model.params, whole.model.params)
    with pytest.raises(nn.InputError, match="lr is 0.001"):
        fit(nn.RnnlmTrainer(build("rnnlm"), nn.Adam(0.5)), checkpoint=tmp_path / "c")


def test_a_run_may_go_on_on_another_device(gpu, tmp_path):
    with pytest.raises(nn.Interrupted):
        train("tied-rnnlm", tmp_path / "c", stop=stop_at(2), dropout=0)
    nn.set_device("cpu")
    with pytest.raises(nn.Interrupted):
        train("tied-rnnlm", tmp_path / "c", stop=stop_at(2), dropout=0)
    nn.set_device("gpu", mode="replayed")
    resumed = train("tied-rnnlm", tmp_path / "c", dropout=0)
    assert_all_close(resumed[0], train("tied-rnnlm", None, dropout=0)[0], 1e-6)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"valid": batch(seed=7)}, "the data has changed"),
        ({"batch_size": 5}, "batch size is 4, but this run's is 5"),
        ({"max_epoch": 4}, "max_epoch is 3"),
    ],
)
def test_what_has_changed_is_named(changes, message, tmp_path):
    train("peeky", tmp_path / "c")
    with pytest.raises(nn.InputError, match=message):
        train("peeky", tmp_path / "c", **changes)
    with pytest.raises(nn.InputError, match="is a checkpoint"):
        nn.load(tmp_path / "c")


def test_a_full_disk_leaves_the_last_checkpoint(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        train("peeky", tmp_path / "c", stop=lambda: patch.setattr(os, "fsync", full))
    np.testing.assert_equal(train("peeky", tmp_path / "c", seed=9), train("peeky", None))


@pytest.mark.parametrize("max_grad", [None, 1])
@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_a_gradient_that_is_not_finite_never_reaches_the_weights(max_grad, poison, device):
    model = build("peeky")
    before, backward = copies(model.params), model.backward
    model.backward = lambda: (backward(), model.grads[2].fill(poison))
    with pytest.raises(nn.DivergedError, match="lower the learning rate"):
        nn.Trainer(model, nn.Adam()).fit(*batch(), max_grad=max_grad)
    assert_all_close(model.params, before)


def test_weights_that_are_not_finite_are_not_saved(tmp_path):
    model = build("peeky")
    TrainingStep(model, nn.SGD())(*batch())
    model.params[1][0, 0] = np.inf
    with pytest.raises(nn.DivergedError):
        nn.save(model, tmp_path / "m")
    assert not list(tmp_path.iterdir())


COMMANDS = {
    "ch_arith/train_seq2seq.py": ("--examples", 300),
    "ch_arith/compare.py": ("--examples", 300),
    "ch_charlm/train.py": ("--data", "a.tsv", "--raw", "--level", "subword", "--dropout", 0.2),
    "ch_translate/train.py": ("--data", "a.tsv", "--dropout", 0.2),
}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_chapter_resumes_from_any_folder(name, script, tmp_path, monkeypatch):
    (tmp_path / "a.tsv").write_text("".join(f"to {k} it\tà {k} lui\n" for k in range(90)), "utf-8")
    command = (name, *COMMANDS[name], "--hidden-size", 8, "--epochs", 2, "--checkpoint-seconds", 0)
    whole = script(*command, "--out", "whole")
    with monkeypatch.context() as patch:
        save, stop = Checkpoint.save, stop_at(3)
        patch.setattr(Checkpoint, "save", lambda self: (save(self), stop()))
        stopped = script(*command, "--out", "my run", fails=True)
    quoted = '"my run"' if sys.platform == "win32" else "'my run'"
    assert f"{os.path.normpath(name)} --resume {quoted}" in stopped.stderr

    conflict = script(name, "--resume", "my run", "--hidden-size", 9, fails=True)
    assert "--hidden-size was 8, not 9" in conflict.stderr
    other = script("ch_translate/compare.py", "--resume", "my run", fails=True)
    assert "a run of another script" in other.stderr
    if "--data" in command:
        original = (data := tmp_path / "a.tsv").read_bytes()
        data.write_bytes(original.replace(b"lui", b"elle"))
        assert "data has changed" in script(name, "--resume", "my run", fails=True).stderr
        data.write_bytes(original)
    monkeypatch.chdir("whole")
    resumed = script(name, "--resume", "../my run", "--epochs", 2)
    if "compare" in name:
        assert resumed.stdout.split("|")[-2] == whole.stdout.split("|")[-2]
    else:
        assert resumed.stdout == whole.stdout
        np.testing.assert_equal(nn.load("../my run").model.params, nn.load(".").model.params)


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="needs POSIX signals")
def test_the_files_are_whole_at_any_moment_and_a_folder_has_one_run(script, tmp_path):
    """Freezing a process shows the files as killing it then would leave them."""
    options = ["--hidden-size", "8", "--epochs", "999", "--checkpoint-seconds", "0", "--out", "run"]
    command = [sys.executable, ROOT / "ch_charlm" / "train.py", *options, "--device", "cpu"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            while not (tmp_path / "run" / "model.safetensors").exists():
                assert process.poll() is None
                time.sleep(0.01)
            steps = set()
            for pause in np.random.uniform(0.001, 0.02, 50):
                time.sleep(pause)
                process.send_signal(signal.SIGSTOP)
                nn.load("run")
                with reading_tensors(tmp_path / "run" / "checkpoint.safetensors", "") as (
                    header,
                    _,
                ):
                    steps.add(header["checkpoint"]["batches"][1])
                process.send_signal(signal.SIGCONT)
            assert len(steps) > 1
            second = script("ch_charlm/train.py", "--resume", "run", fails=True)
            assert "another run is still using" in second.stderr
        finally:
            process.kill()


def test_a_run_from_before_a_setting_existed_goes_on_without_it(script, tmp_path):
    script("ch_arith/train_seq2seq.py", "--examples", 100, "--epochs", 1, "--out", "run")
    record = json.loads((tmp_path / "run" / "options.json").read_text())
    assert record["recipe"].pop("optimizer") == "SOAP"
    record["recipe"]["published"] = False
    (tmp_path / "run" / "options.json").write_text(json.dumps(record))
    recipe = as_it_began(RECIPES["add"], SimpleNamespace(resume="run"))
    assert recipe.optimizer == "AdamW" and tuple(recipe.repeats) == RECIPES["add"].repeats


ADD = ["ch_arith/train_seq2seq.py", "--examples", 200, "--epochs", 1, "--hidden-size", 8]


def test_a_finished_model_is_never_replaced(script, tmp_path):
    script(*ADD, "--out", "run")
    (tmp_path / "run" / "checkpoint.safetensors").unlink()
    before = {path: path.read_bytes() for path in (tmp_path / "run").iterdir()}
    assert "finished already" in script(ADD[0], "--resume", "run").stdout
    assert before == {path: path.read_bytes() for path in (tmp_path / "run").iterdir()}
