"""A learner's mistakes, and a run's mishaps: each gives the right value, or a message."""

import json
import os
import pickle
import time

import numpy as np
import pytest
from helpers import assert_close, batch, build, normal

import scratchnn as nn
from scratchnn.cli.budget import Budget
from scratchnn.pretrained import FRENCH
from scratchnn.runs.clock import Clock
from scratchnn.storage import atomic

ADD = ["ch_arith/train_seq2seq.py", "--examples", 200, "--epochs", 1, "--hidden-size", 8]


def test_a_finished_model_is_never_replaced(script, tmp_path):
    script(*ADD, "--out", "run")
    (tmp_path / "run" / "checkpoint.safetensors").unlink()
    before = {path: path.read_bytes() for path in (tmp_path / "run").iterdir()}
    assert "finished already" in script(ADD[0], "--resume", "run").stdout
    assert before == {path: path.read_bytes() for path in (tmp_path / "run").iterdir()}


def test_the_clock_stops_with_the_process(monkeypatch):
    now = {"perf_counter": 0, "process_time": 0}
    for name in now:
        monkeypatch.setattr(time, name, lambda name=name: now[name])
    clock = Clock(10)
    now.update(perf_counter=3, process_time=6)  # two cores at work
    assert clock.read() == 13
    now.update(perf_counter=3600)
    assert clock.read() == 13.5


def test_dropout_follows_the_measured_rate_and_the_models_room(script, tmp_path):
    assert Budget(10**6, 10**4).dropout(100, 0.1) == 0 < Budget(10**6, 10**6).dropout(100, 0.1)
    done = script("ch_charlm/train.py", "--minutes", 0.005, "--hidden-size", 8, "--out", "run")
    assert "this machine should do about" in done.stderr
    assert json.loads((tmp_path / "run" / "options.json").read_bytes())["recipe"]["dropout"] == 0


@pytest.mark.parametrize(
    ("monitor", "lower", "best"), [("ppl", None, 1), ("val_acc", None, 2), ("wit", True, 1)]
)
def test_the_monitor_has_a_direction(monitor, lower, best):
    trainer, scores = nn.Trainer(build("seq2seq"), nn.SGD()), iter([2, 1, 3])
    options = {"monitor": monitor, "validate": lambda: {monitor: next(scores)}}
    trainer.fit(*batch(), 3, lower_is_better=lower, **options)
    assert max(k for k, epoch in enumerate(trainer.history) if epoch.is_best) == best
    with pytest.raises(nn.InputError, match="lower_is_better"):
        trainer.fit(*batch(), 1, monitor="wit", validate=dict)


def test_a_frozen_models_loss_is_the_same_in_every_epoch():
    model, data = build("seq2seq"), batch(9, padded=True)
    trainer = nn.Trainer(model, nn.SGD(0))
    trainer.fit(*data, 4, batch_size=8)
    assert [e.loss for e in trainer.history] == pytest.approx([nn.eval_loss(model, *data)] * 4)
    assert pickle.loads(pickle.dumps(trainer)).history == trainer.history
    with pytest.raises(TypeError, match=r"fit\(\) has no keyword 'patients'.*'patience'"):
        trainer.fit(*data, patients=2)


def test_overfitting_is_named(capsys):
    trainer = nn.Trainer(build("peeky"), nn.Adam(0.1))
    trainer.fit(*batch(), 30, valid=batch(seed=2))
    assert "overfit" in capsys.readouterr().err


def test_one_bad_line_loses_no_other_answer(script):
    done = script("ch_arith/solve.py", stdin="1+1\nten\n\n2+2\n", fails=True)
    assert done.stdout == "2\n\n\n4\n" and "line 2" in done.stderr
    done = script("ch_translate/translate.py", "x " * 200, "Thank you.", fails=True)
    assert done.stdout.startswith("\nMerci") and "line 1" in done.stderr


def test_a_brief_hold_on_a_file_is_waited_out(tmp_path, monkeypatch):
    replace, refusals = os.replace, [PermissionError(13, "in use")] * 2

    def held(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr(os, "replace", held)
    atomic.write_atomically(tmp_path / "a", b"new")
    assert (tmp_path / "a").read_bytes() == b"new"


class Product(nn.Layer):
    def __init__(self, mistake):
        super().__init__(normal(3))
        self.mistake = mistake

    def forward(self, a, b):
        self.cache = a, b
        return a * b * self.params[0]

    def backward(self, dy):
        (a, b), (w,) = self.cache, self.params
        dw = (dy * a * b).sum(axis=0)
        if self.mistake == "replaced":
            self.grads[0] = dw
        self.grads[0][...] = dw + (self.grads[0] if self.mistake == "adds" else 0)
        return dy * b * w if self.mistake == "no gradient" else (dy * b * w, dy * a * w)


@pytest.mark.parametrize("mistake", ["replaced", "adds", "no gradient"])
def test_gradient_check_finds_the_mistake(mistake):
    assert nn.gradient_check(Product(None), normal(2, 3), normal(2, 3)) < 1e-6
    with pytest.raises(AssertionError, match=mistake):
        nn.gradient_check(Product(mistake), normal(2, 3), normal(2, 3))


def test_gradient_check_passes_what_is_right():
    class Picked(nn.Layer):
        def forward(self, ids, b):
            self.cache = ids
            return ids * b

        def backward(self, dy):
            return None, dy * self.cache

    class Net(nn.Sequential):
        def forward(self, x, t):
            return self.layers[1].forward(self.layers[0].forward(x), t)

        def backward(self, dout=1):
            self.layers[0].backward(self.layers[1].backward(dout))

    assert nn.gradient_check(Picked(), np.arange(3), normal(3)) < 1e-6
    net = Net(nn.Affine(normal(2, 3), normal(3)), nn.SoftmaxWithLoss())
    assert nn.gradient_check(net, normal(4, 2), np.array([0, 1, 2, 1])) < 1e-6


def test_soft_labels_give_the_true_cross_entropy():
    y, t = np.array([[0.7, 0.2, 0.1], [0.1, 0.1, 0.8]]), np.array([[0.5, 0.5, 0], [0, 0, 0]])
    expected = -(np.log(0.7) + np.log(0.2)) / 2
    assert nn.SoftmaxWithLoss().forward(np.log(y), t) == pytest.approx(expected)
    assert nn.TimeSoftmaxWithLoss().forward(np.log(y)[None], t[None]) == pytest.approx(expected)
    assert nn.cross_entropy_error(y, t) == pytest.approx(expected, 1e-5)
    assert nn.gradient_check(nn.SoftmaxWithLoss(), np.log(y), t) < 1e-6
    for scores, labels in [(y, 2 * t), (y[:, :1], np.zeros((2, 1), int))]:
        with pytest.raises(nn.InputError):
            nn.SoftmaxWithLoss().forward(scores, labels)


def test_nothing_is_cut_short():
    assert nn.concatenate(np.array([[1]]), np.array([[0.5]])).tolist() == [[1, 0.5]]
    with pytest.raises(nn.InputError, match="batch_tokens"):
        nn.Trainer(build("seq2seq"), nn.SGD()).fit(normal(3, 5), batch()[1], batch_tokens=9)
    translator = nn.load(FRENCH)
    assert translator.n_best("Hi", 1) == translator.n_best(["Hi"], 1)[0]


def test_the_saved_model_is_the_live_one(tmp_path):
    model, (xs, ts) = build("seq2seq", cell=nn.TimeGRU), batch()
    model.encoder.embed.params[0] = normal(*model.params[0].shape)
    nn.save(model, tmp_path / "m")
    assert_close(nn.load(tmp_path / "m").forward(xs, ts), model.forward(xs, ts))
