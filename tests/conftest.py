import functools
import io
import os
import runpy
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import stand_in
from helpers import forget_programs
from hypothesis import settings

import scratchnn
from scratchnn.backend import fusion
from scratchnn.backend.gpu import cublas

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

REAL = pytest.param("real", marks=pytest.mark.gpu)


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="fail, not skip, if no GPU works")


@pytest.fixture(autouse=True)
def fresh_start():
    np.random.seed(0)
    yield
    scratchnn.set_device("cpu")


@functools.cache
def has_gpu():
    return scratchnn.set_device("auto") == "gpu"


def choose(request, monkeypatch):
    if request.param == "stand-in":
        if not shutil.which("g++"):
            pytest.skip("the stand-in GPU compiles its kernels with g++")
        monkeypatch.setitem(sys.modules, "cupy", stand_in.cupy)
        monkeypatch.setattr(cublas, "load_library", stand_in.Cublas)
    elif request.param == "real" and not request.config.getoption("--gpu") and not has_gpu():
        pytest.skip("no GPU")
    scratchnn.set_device("cpu" if request.param == "cpu" else "gpu", mode="replayed")
    return request.param


@pytest.fixture(params=["cpu", "stand-in", REAL])
def device(request, monkeypatch):
    """Runs the test on each device."""
    return choose(request, monkeypatch)


@pytest.fixture(params=["stand-in", REAL])
def gpu(request, monkeypatch):
    return choose(request, monkeypatch)


@pytest.fixture(params=["stand-in"])
def fake_gpu(request, monkeypatch):
    """The stand-in's counters."""
    choose(request, monkeypatch)
    return stand_in.state


@pytest.fixture
def corpora():
    """The folder, named by SCRATCHNN_TEST_DATA, that holds data/ and reference/."""
    if "SCRATCHNN_TEST_DATA" not in os.environ:
        pytest.skip("SCRATCHNN_TEST_DATA is not set")
    return Path(os.environ["SCRATCHNN_TEST_DATA"])


@pytest.fixture
def script(monkeypatch, capsys, tmp_path):
    """Runs a script in this process, which is quicker than `helpers.run`, from an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SCRATCHNN_DATA", str(tmp_path / "cache"))

    def call(path, *arguments, stdin="", fails=False):
        monkeypatch.setattr(sys, "argv", [path, *map(str, arguments), "--device", "cpu"])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        capsys.readouterr()
        code = None
        try:
            runpy.run_path(str(Path(__file__).parents[1] / path), run_name="__main__")
        except SystemExit as error:
            code = error.code
        out, err = capsys.readouterr()
        assert bool(code) == fails, (code, err)
        return SimpleNamespace(stdout=out, stderr=err + str(code or ""))

    return call


@pytest.fixture
def compiled(monkeypatch):
    """Forgets all programs, and lists each attempt to compile one from then on."""
    attempts, compile_one = [], fusion._compile

    def spy(record, function, args, arrays, name):
        run = compile_one(record, function, args, arrays, name)
        label = getattr(function, "__name__", "stack")
        attempts.append(SimpleNamespace(name=label, dtypes={x.dtype.kind for x in arrays}, run=run))
        return run

    monkeypatch.setattr(fusion, "_compile", spy)
    monkeypatch.setattr(fusion, "_reported", set())
    forget_programs()
    yield attempts
    forget_programs()
