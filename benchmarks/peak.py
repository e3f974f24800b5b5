"""The most floating-point operations that the machine can do in a second."""

import ctypes
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

import scratchnn as nn
from scratchnn.backend.cores import usable_cores
from scratchnn.backend.cpu.assembler import Code, Variable, native
from scratchnn.backend.cpu.machine import this_machine

SUMS = 12  # so many are independent of one another that the processor never waits for a result
ROUNDS = 10_000_000


@native("p")
def _multiply_and_add(code: Code, arguments: list[Any]) -> None:
    (memory,) = arguments
    places = [memory + k * code.lanes for k in range(SUMS + 1)]
    x, *starts = (code.load(code.vector, place) for place in places)
    sums = [Variable(start) for start in starts]
    with code.loop(ROUNDS):
        for total in sums:
            total.set(total.get() * x + x)
    for total, place in zip(sums, places, strict=False):
        code.store(total.get(), place)


def cpu_peak() -> float:
    """Every core multiplies and adds in its registers. No matrix product can be faster."""
    machine, cores, times = this_machine(), usable_cores(), []
    run = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(_multiply_and_add(machine))
    memory = np.zeros((cores, SUMS + 1, machine.lanes), "f")
    with ThreadPoolExecutor(cores) as pool:
        for _ in range(50):
            started = time.perf_counter()
            list(pool.map(run, [own.ctypes.data for own in memory]))
            times.append(time.perf_counter() - started)
    return 2 * memory[:, :SUMS].size * ROUNDS / min(times)


def gpu_peak() -> float:
    """The rate of cuBLAS on a large square product, which is close to the peak."""
    nn.set_device("gpu")
    n, times = 8192, []
    a = nn.xp.random.random((n, n)).astype("float32")
    for _ in range(10):
        started = time.perf_counter()
        float((a @ a)[0, 0])
        times.append(time.perf_counter() - started)
    return 2 * n**3 / min(times)
