"""Time training steps (forward, backward, clip, Adam) and decoding, beside PyTorch and JAX.

    python benchmarks/run.py                  needs the extra "bench"
    python benchmarks/run.py --device gpu     against PyTorch with cuDNN; CUPY_TF32=1 for TF32

Each library runs in a process of its own, which keeps thread pools and peak memory apart. They
take turns, so that a slow spell of the machine falls on all of them.
"""

import argparse
import importlib
import math
import multiprocessing
import os
import resource
import statistics
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from workloads import WORKLOADS, Workload

sys.path.append(str(Path(__file__).parents[1]))  # so that a bare checkout can be timed

# name: module, options
RUNNERS: dict[str, dict[str, tuple[str, dict[str, bool]]]] = {
    "cpu": {"PyTorch": ("with_torch", {}), "JAX": ("with_jax", {})},
    "gpu": {"PyTorch": ("with_torch", {}), "PyTorch graphs": ("with_torch", {"graph": True})},
}
WARM_UP_STEPS = 5


def serve(pipe: Connection, module: str, options: dict[str, bool], name: str, device: str) -> None:
    """In the child: warm up, time a turn whenever asked, and report peak memory at the end."""
    work = WORKLOADS[name]
    runner = getattr(importlib.import_module(module), work.job)(work, device, **options)
    gpu_peak = 0
    for _ in range(WARM_UP_STEPS):
        started = time.perf_counter()
        runner.run(1)
        step = time.perf_counter() - started
        gpu_peak = max(gpu_peak, runner.gpu_bytes()) if device == "gpu" else 0
    pipe.send(None)
    while seconds := pipe.recv():
        steps = 3 * max(1, round(seconds / step / 3))  # "translation" has three kinds of batch
        runner.run(1)
        started = time.perf_counter()
        loss = runner.run(steps)
        step = (time.perf_counter() - started) / steps
        if not math.isfinite(loss):
            raise ArithmeticError(f"{module} has a loss of {loss} on {name}")
        pipe.send(step)
    unit = 1 if sys.platform == "darwin" else 1024
    pipe.send(gpu_peak or resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit)


def measure(
    name: str, runners: dict[str, Any], args: argparse.Namespace
) -> list[tuple[float, int]]:
    """Each runner's median seconds a step, and its peak bytes."""
    context, pipes, children = multiprocessing.get_context("spawn"), [], []
    for module, options in runners.values():
        ours, theirs = context.Pipe()
        children.append(
            context.Process(
                target=serve, args=(theirs, module, options, name, args.device), daemon=True
            )
        )
        children[-1].start()
        theirs.close()
        pipes.append(ours)
    for pipe in pipes:
        pipe.recv()
    turns: list[list[float]] = [[] for _ in pipes]
    for _ in range(args.rounds):
        for pipe, times in zip(pipes, turns, strict=True):
            time.sleep(
                0.2 if args.device == "cpu" else 0
            )  # the last library's threads stop spinning
            pipe.send(args.seconds)
            times.append(pipe.recv())
    results = []
    for pipe, times, child in zip(pipes, turns, children, strict=True):
        pipe.send(0)
        results.append((statistics.median(times), pipe.recv()))
        child.join()
    return results


def takes_part(library: str, work: Workload) -> bool:
    if library == "JAX":
        return work.model in ("peeky", "language")
    if library == "PyTorch graphs":  # which need every batch to have one shape
        return work.job == "Training" and work.model != "residual"
    return True


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--device", choices=list(RUNNERS), default="cpu")
    parser.add_argument("--only", nargs="+", choices=list(WORKLOADS), default=list(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=7, help="turns for each library (default 7)")
    parser.add_argument("--seconds", type=float, default=0.7, help="length of a turn (default 0.7)")
    args = parser.parse_args()
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # these force older, slower kernels
        os.environ.pop(variable, None)

    runners = {"scratchnn": ("with_scratchnn", {}), **RUNNERS[args.device]}
    header = ["Job", *(f"{n} ms" for n in runners), "Speed-up", *(f"{n} MB" for n in runners)]
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    ratios: dict[str, list[float]] = {}
    for name in args.only:
        work = WORKLOADS[name]
        present = {library: how for library, how in runners.items() if takes_part(library, work)}
        results = dict(zip(present, measure(name, present, args), strict=True))
        # Training is held against the faster of PyTorch and JAX, and decoding against PyTorch.
        kind = "training" if work.job == "Training" else "decoding"
        peers = {"PyTorch", "JAX"} & set(results) if kind == "training" else {"PyTorch"}
        ratio = min(results[peer][0] for peer in peers) / results["scratchnn"][0]
        ratios.setdefault(kind, []).append(ratio)
        times = [f"{1000 * results[n][0]:.3g}" if n in results else "" for n in runners]
        peaks = [f"{results[n][1] / 1e6:.0f}" if n in results else "" for n in runners]
        print("| " + " | ".join([name, *times, f"{ratio:.2f}×", *peaks]) + " |", flush=True)
    means = [f"{kind} {statistics.geometric_mean(found):.2f}×" for kind, found in ratios.items()]
    print(f"\nGeometric mean of the speed-ups: {', '.join(means)}")


if __name__ == "__main__":
    main()
