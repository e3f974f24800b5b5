"""How fast are the classes of docs/extending.md? This needs PyTorch.

python benchmarks/own_code.py
"""

import contextlib
import io
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

import scratchnn as nn

SHAPES = [(16, 100, 64), (64, 50, 128), (50, 50, 256)]  # N, T and H, with D = H


def examples() -> dict[str, Any]:
    """Run the page's code, and return the names that it defines."""
    page = Path(__file__).resolve().parents[1] / "docs" / "extending.md"
    names: dict[str, Any] = {}
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        exec("".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S)), names)
    return names


def milliseconds(*jobs: Callable[[], Any]) -> list[float]:
    """The median time of each job. They take turns, so a busy moment affects them all."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(5):
        for job, taken in zip(jobs, times, strict=True):
            time.sleep(0.2)  # until the threads of the job before have gone to sleep
            for _ in range(6):
                start = time.perf_counter()
                job()
                taken.append(1000 * (time.perf_counter() - start))
    return [statistics.median(taken) for taken in times]


def our_pass(cell: type[nn.Cell], compiled: bool, xs: np.ndarray) -> Callable[[], Any]:
    cell = type(cell.__name__, (cell,), {"compiled": compiled})
    kind: Any = type("Time", (nn.TimeRecurrent,), {"cell": cell})
    layer = kind.from_sizes(xs.shape[2], xs.shape[2])
    return lambda: layer.backward(layer.forward(xs))


def leaky(ax: Any, h: Any, Wh: Any) -> Any:
    return 0.9 * h + 0.1 * torch.tanh(torch.addmm(ax, h, Wh))


def min_gru(ax: Any, h: Any, Wh: Any) -> Any:
    a, g = ax.chunk(2, dim=1)
    return torch.lerp(h, g, torch.sigmoid(a))


def torch_pass(cell: Callable[..., Any], gates: int, array: np.ndarray) -> Callable[[], Any]:
    """The same loop in PyTorch. Like us, it multiplies the inputs of all steps at once."""
    N, _, H = array.shape
    xs = torch.tensor(array).transpose(0, 1).contiguous().requires_grad_()
    inputs, Wh = torch.nn.Linear(H, gates * H), (torch.randn(H, H) / H**0.5).requires_grad_()

    def run() -> None:
        h, hs = torch.zeros(N, H), []
        for ax in inputs(xs).unbind():
            hs.append(h := cell(ax, h, Wh))
        ys = torch.stack(hs)
        torch.autograd.grad(ys, [xs, Wh, *inputs.parameters()], ys.detach(), allow_unused=True)

    return run


def time_cells(names: dict[str, Any]) -> None:
    print("| Cell | N, T, H | Plain ms | Compiled ms | PyTorch ms | Speed-up |")
    print("|---|---|---|---|---|---|")
    for name, peer, gates in [("LeakyCell", leaky, 1), ("MinGRUCell", min_gru, 2)]:
        for N, T, H in SHAPES:
            xs = np.random.randn(N, T, H).astype("f")
            ours = [our_pass(names[name], compiled, xs) for compiled in (False, True)]
            plain, fast, theirs = milliseconds(*ours, torch_pass(peer, gates, xs))
            times = f"{plain:.2f} | {fast:.2f} | {theirs:.2f} | {theirs / fast:.1f}×"
            print(f"| {name} | {N}, {T}, {H} | {times} |")


def time_decoding(names: dict[str, Any]) -> None:
    V, H = 65, 256
    models = {
        "`CausalConv`": names["ConvLM"](V, H),
        "`FastConv`": names["ConvLM"](V, H, names["FastConv"]),
        "the library's `Rnnlm`, with no convolution": nn.Rnnlm(V, H, H),
    }
    tokenizer = nn.learn_tokenizer("".join(map(chr, range(48, 48 + V))), level="char")
    writers = [nn.Writer(model, tokenizer) for model in models.values()]
    jobs = [lambda writer=writer: writer.generate("A", 1000) for writer in writers]
    print("\n| 1,000 characters from | ms |\n|---|---|")
    for name, taken in zip(models, milliseconds(*jobs), strict=True):
        print(f"| {name} | {taken:.0f} |")


if __name__ == "__main__":
    defined = examples()
    time_cells(defined)
    time_decoding(defined)
