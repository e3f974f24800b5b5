"""Two real ranks on this machine."""

import json
import shutil
import subprocess
import sysconfig

import numpy as np
import pytest
from helpers import assert_all_close, run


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
