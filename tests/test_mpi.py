"""Two real ranks on this machine."""

import json
import shutil
import subprocess
import sysconfig

import numpy as np
import pytest
from helpers import ROOT, assert_all_close, run

import scratchnn as nn


@pytest.fixture
def two_ranks(monkeypatch):
    pytest.importorskip("mpi4py")
    mpiexec = shutil.which("mpiexec", path=sysconfig.get_path("scripts")) or shutil.which("mpiexec")
    if not mpiexec:
        pytest.skip("no mpiexec")
    if "HYDRA" in subprocess.run([mpiexec, "--version"], capture_output=True, text=True).stdout:
        return mpiexec, "-launcher", "fork", "-hosts", "127.0.0.1", "-n", "2"
    return (
        mpiexec,
        "--allow-run-as-root",
        "--oversubscribe",
        "--mca",
        "btl",
        "self,vader",
        "-n",
        "2",
    )


@pytest.mark.parametrize("where", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_two_ranks_take_the_same_steps_as_one(where, two_ranks, tmp_path, request):
    if where == "gpu" and not request.config.getoption("--gpu"):
        pytest.skip("needs --gpu")
    run("tests/mpi_job.py", "train", "cpu", tmp_path / "alone")
    done = run("tests/mpi_job.py", "train", where, tmp_path / "rank", prefix=two_ranks)
    assert done.stdout == "finished\n", done.stderr
    alone, first, second = (
        dict(np.load(tmp_path / f"{n}.npz")) for n in ("alone0", "rank0", "rank1")
    )
    assert_all_close(first.values(), alone.values())
    np.testing.assert_equal(first, second)


def test_a_failing_rank_ends_the_job(two_ranks, tmp_path):
    done = run("tests/mpi_job.py", "fail", "cpu", tmp_path / "rank", prefix=two_ranks)
    assert done.returncode != 0 and "rank 1 has failed" in done.stderr


def test_a_script_prints_and_writes_once(two_ranks, tmp_path):
    command = (
        "ch_arith/train_seq2seq.py",
        "--peeky",
        "--examples",
        500,
        "--epochs",
        2,
        "--device",
        "cpu",
    )
    run(*command, "--out", tmp_path / "alone")
    done = run(*command, cwd=tmp_path, prefix=two_ranks)
    assert done.stdout.count("test:") == done.stderr.count("epoch 2") == 1, done.stderr
    (folder,) = (tmp_path / "runs").iterdir()
    one, two = (json.loads((f / "metrics.json").read_text()) for f in (tmp_path / "alone", folder))
    assert two["test"]["loss"] == pytest.approx(one["test"]["loss"], rel=1e-3)

    mistake = run("ch_arith/train_seq2seq.py", "--data", "missing", cwd=tmp_path, prefix=two_ranks)
    assert mistake.returncode != 0 and mistake.stderr.count("No such file") == 1
    assert "Traceback" not in mistake.stderr


def test_two_ranks_resume_bit_for_bit(two_ranks, tmp_path):
    """The signal goes to rank 1 alone, at its third checkpoint."""
    (tmp_path / "stopping.py").write_text(f"""
import runpy, signal, sys
sys.path.insert(0, {str(ROOT / "ch_charlm")!r})
from scratchnn.runs.checkpoint import Checkpoint, world
save = Checkpoint.save
def stopping(self):
    save(self)
    if world.rank == 1 and self.parts["batches"].taken == 3:
        signal.raise_signal(signal.SIGTERM)
Checkpoint.save = stopping
runpy.run_path({str(ROOT / "ch_charlm" / "train.py")!r}, run_name="__main__")
""")
    options = "--hidden-size 8 --epochs 1 --dropout 0.2 --batch-size 200 --checkpoint-seconds 0"
    options, where = [*options.split(), "--device", "cpu"], {"cwd": tmp_path, "prefix": two_ranks}
    run("ch_charlm/train.py", *options, "--out", "whole", **where)
    stopped = run(tmp_path / "stopping.py", *options, "--out", "broken", **where)
    assert "mpiexec -n 2 python" in stopped.stderr
    assert "goes on" in run("ch_charlm/train.py", "--resume", "broken", **where).stderr
    assert_all_close(*(nn.load(tmp_path / name).model.params for name in ("whole", "broken")), 0)
