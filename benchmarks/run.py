"""Time training steps, scoring and decoding, beside PyTorch and JAX.

    python benchmarks/run.py                  needs the extra "bench"
    python benchmarks/run.py --device gpu     CUPY_TF32=1 allows every library TF32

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
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from workloads import RECURRENT, WORKLOADS, Workload

sys.path.append(str(Path(__file__).parents[1]))  # so that a bare checkout can be timed

# name: module, options
LIBRARIES: dict[str, tuple[str, dict[str, Any]]] = {
    "scratchnn": ("with_scratchnn", {}),
    "PyTorch": ("with_torch", {}),
    "JAX": ("with_jax", {}),
    "PyTorch bfloat16": ("with_torch", {"dtype": "bfloat16"}),
    "PyTorch graphs": ("with_torch", {"graph": True}),
}


def takes_part(library: str, work: Workload, args: argparse.Namespace) -> bool:
    if library == "JAX":
        return (
            not args.no_jax
            and work.job != "Haiku"
            and work.beam == 1
            and work.model != "transformer"
        )
    if library == "PyTorch bfloat16":
        return work == WORKLOADS["chat"]  # the one model that is published in that type
    return library != "PyTorch graphs" or (args.device == "gpu" and work.job == "Training")


def serve(pipe: Connection, library: str, name: str, device: str) -> None:
    """Warm up, time a turn whenever asked, and report peak memory at the end."""
    work, (module, options) = WORKLOADS[name], LIBRARIES[library]
    runner = getattr(importlib.import_module(module), work.job)(work, device, **options)
    gpu_peak = 0
    for _ in range(2 if work.model == "transformer" and device == "cpu" else 4):
        started = time.perf_counter()
        runner.run(work.shapes)
        step = (time.perf_counter() - started) / work.shapes
        gpu_peak = max(gpu_peak, runner.gpu_bytes()) if device == "gpu" else 0
    print(f"{name}: {library} is ready", file=sys.stderr)
    pipe.send(None)
    while seconds := pipe.recv():
        steps = work.shapes * max(1, round(seconds / step / work.shapes))
        runner.run(1) if step < 1 else None  # its threads wake up
        started = time.perf_counter()
        loss = runner.run(steps)
        step = (time.perf_counter() - started) / steps
        if not math.isfinite(loss):
            raise ArithmeticError(f"{library} has a loss of {loss} on {name}")
        pipe.send(step)
    unit = 1 if sys.platform == "darwin" else 1024
    pipe.send(gpu_peak or resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit)


def send_peak_flops(pipe: Connection, device: str) -> None:
    import peak  # here, so that the peers' processes do not load scratchnn

    pipe.send(peak.gpu_peak() if device == "gpu" else peak.cpu_peak())


def in_child(target: Callable[..., None], *args: Any) -> Connection:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    context.Process(target=target, args=(theirs, *args), daemon=True).start()
    theirs.close()
    return ours


def measure(pipes: dict[str, Connection], args: argparse.Namespace) -> dict[str, tuple[float, int]]:
    """Each library's median seconds a step, and its peak bytes."""
    turns: dict[str, list[float]] = {library: [] for library in pipes}
    for _ in range(args.rounds):
        for library, pipe in pipes.items():
            time.sleep(0.2 if args.device == "cpu" else 0)  # the last one's threads stop spinning
            pipe.send(args.seconds)
            turns[library].append(pipe.recv())
    for pipe in pipes.values():
        pipe.send(0)
    return {name: (statistics.median(turns[name]), pipe.recv()) for name, pipe in pipes.items()}


def warmed_up(name: str, args: argparse.Namespace) -> dict[str, Connection]:
    """The libraries start up together. None is timed until all of them lie idle."""
    libraries = [library for library in LIBRARIES if takes_part(library, WORKLOADS[name], args)]
    pipes = {library: in_child(serve, library, name, args.device) for library in libraries}
    for pipe in pipes.values():
        pipe.recv()
    return pipes


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--only", nargs="+", choices=list(WORKLOADS), default=RECURRENT)
    parser.add_argument("--rounds", type=int, default=5, help="turns for each library (default 5)")
    parser.add_argument("--seconds", type=float, default=0.5, help="length of a turn (default 0.5)")
    parser.add_argument("--no-jax", action="store_true", help="spare the time it takes to compile")
    args = parser.parse_args()
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # these force older, slower kernels
        os.environ.pop(variable, None)

    peak = in_child(send_peak_flops, args.device).recv()
    libraries = [n for n in LIBRARIES if any(takes_part(n, WORKLOADS[x], args) for x in args.only)]
    header = ["Job", *(f"{n} ms" for n in libraries), "Speed-up", "Of peak", "MB"]
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    ratios: dict[str, list[float]] = {}
    for name in args.only:
        work, results = WORKLOADS[name], measure(warmed_up(name, args), args)
        peers = set(results) - {"scratchnn"}
        ours = results["scratchnn"][0]
        ratio = min(results[peer][0] for peer in peers) / ours
        ratios.setdefault("training" if work.trains else "the rest", []).append(ratio)
        times = [f"{1000 * results[n][0]:.3g}" if n in results else "" for n in libraries]
        share = f"{work.flops() / ours / peak:.0%}" if work.trains else ""
        memory = " / ".join(f"{results[n][1] / 1e6:.0f}" for n in libraries if n in results)
        print(f"| {' | '.join([name, *times, f'{ratio:.2f}×', share, memory])} |", flush=True)
    means = [f"{kind} {statistics.geometric_mean(found):.2f}×" for kind, found in ratios.items()]
    print(f"\nGeometric means: {', '.join(means)}. Peak: {peak / 1e9:,.0f} GFLOP/s.")


if __name__ == "__main__":
    main()
