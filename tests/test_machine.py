"""The compiler's surroundings: its cache, its threads, and what the system allows."""

import os
import subprocess
import sys
import threading
import time

import pytest
from helpers import ROOT

from scratchnn.backend import cores

pytest.importorskip("llvmlite")
from scratchnn.backend.cpu import cache, threads

TANH = """
import numpy as np, scratchnn as nn
x = np.linspace(-3, 3, 64, dtype="f").reshape(4, 16)
assert np.allclose(nn.fused(lambda x: np.tanh(x))(x), np.tanh(x), atol=1e-6)
"""


def python(code):
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, timeout=100
    )
    assert done.returncode == 0, done.stderr
    return done


def test_damaged_machine_code_is_compiled_again(tmp_path):
    code = f"""
import pathlib, sys
from scratchnn.backend.cpu import cache
cache.FOLDER, sys.dont_write_bytecode = pathlib.Path({str(tmp_path)!r}), False
{TANH}"""
    python(code)
    files = {path: path.read_bytes() for path in tmp_path.glob("*.o")}
    assert len(files) >= 3
    for damage in (
        lambda code: code[: len(code) // 2],
        lambda code: code[:100] + bytes(byte ^ 1 for byte in code[100:300]) + code[300:],
        lambda code: next(other for other in files.values() if other != code),
    ):
        for path, content in files.items():
            path.write_bytes(damage(content))
        python(code)
        assert {path: path.read_bytes() for path in tmp_path.glob("*.o")} == files


def test_the_cache_is_bounded_and_keeps_the_newest(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "FOLDER", tmp_path)
    monkeypatch.setattr(cache, "MAX_FILES", 6)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    for k in range(20):
        cache.write(f"f{k}", b"code %d" % k)
        os.utime(tmp_path / f"f{k}.o", (k, k))
        assert len(list(tmp_path.iterdir())) <= 6
    assert (cache.read("f0"), cache.read("f18")) == (None, b"code 18")


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's prctl")
def test_numpy_takes_over_where_executable_memory_is_forbidden():
    done = python(f"""
import ctypes, sys
PR_SET_MDWE, REFUSE_EXEC_GAIN = 65, 1
if ctypes.CDLL(None).prctl(PR_SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0):
    print("unsupported")
    sys.exit()
{TANH}
nn.set_device("cpu")
""")
    if "unsupported" in done.stdout:
        pytest.skip("this kernel cannot forbid executable memory")
    assert done.stderr.count("using plain NumPy") == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_that_is_forked_while_another_thread_decodes_can_decode():
    python("""
import os, signal, threading, numpy as np, scratchnn as nn
model, done = nn.Rnnlm(9, 64, 64), threading.Event()
decode = lambda: nn.greedy(model.new_step(), None, np.zeros(32, int), 30).tolist()
expected = decode()
thread = threading.Thread(target=lambda: [decode() for _ in iter(done.is_set, True)], daemon=True)
thread.start()
for _ in range(20):
    if not (child := os.fork()):
        signal.alarm(20)
        os._exit(decode() != expected)
    assert os.waitpid(child, 0)[1] == 0
done.set()
thread.join()
""")


def test_two_callers_start_each_helper_once(monkeypatch):
    class SlowList(list):
        def append(self, helper):
            time.sleep(0.02)  # the other caller gets its turn here
            super().append(helper)

    monkeypatch.setattr(threads.Pool, "helpers", SlowList())
    monkeypatch.setattr(threads.Pool, "asleep", [])
    callers = [threading.Thread(target=lambda: threads.pool._wake(2)) for _ in range(2)]
    for method in (threading.Thread.start, threading.Thread.join):
        list(map(method, callers))
    assert len(threads.Pool.helpers) == 2


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 16),
        ({"cpu.max": "max 100000\n"}, 16),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "5000 100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 16),
        ({"cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 2),
    ],
)
def test_threads_follow_a_containers_quota(files, expected, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    monkeypatch.setattr(cores, "CGROUP", tmp_path)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 16)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert cores.usable_cores() == expected
