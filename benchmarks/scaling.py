"""Time each feature on an input and on ten times as much, through the library and the scripts.

    python benchmarks/scaling.py

Every measurement is a new process. A script's time includes starting up; a library call's does not.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import scratchnn as nn
from scratchnn.datasets.corpus import joined, read_corpus
from scratchnn.datasets.pairs import PairReader
from scratchnn.datasets.phrasebook import phrasebook
from scratchnn.pretrained import PROSE

ROOT = Path(__file__).resolve().parents[1]
type Job = Callable[[], Any]


def text_file(characters: int) -> str:
    """Made-up words, as unequally common as real ones, in lines of twelve."""
    rng, path = np.random.default_rng(0), Path(f"{characters}.txt")
    if not path.exists():
        letters = list("abcdefghijklmnopqrstuvwxyz")
        words = ["".join(rng.choice(letters, size)) for size in rng.integers(2, 9, 30_000)]
        lines = (rng.zipf(1.2, (characters // 40, 12)) % len(words)).tolist()
        path.write_text(".\n".join(" ".join(words[k] for k in row) for row in lines)[:characters])
    return str(path)


def pairs_file(rows: int) -> str:
    pairs, path = phrasebook(), Path(f"{rows}.tsv")
    path.write_text("".join("{1} {0}\t{2} {0}\n".format(k, *pairs[k % 5000]) for k in range(rows)))
    return str(path)


def reading(level: str) -> Callable[[int], Job]:
    def prepare(characters: int) -> Job:
        path = text_file(characters)

        def read() -> np.ndarray:
            text = joined(read_corpus([path]))
            return nn.learn_tokenizer(text, level).encode(text)

        return read

    return prepare


def reading_pairs(rows: int) -> Job:
    path = pairs_file(rows)
    return lambda: PairReader().read([path])


def saving(vocab: int) -> Job:
    model = nn.Rnnlm(vocab, 200, 200)
    return lambda: nn.save(model, "model.safetensors")


def loading(vocab: int) -> Job:
    saving(vocab)()
    return lambda: nn.load("model.safetensors")


def training(steps: int) -> Job:
    trainer = nn.RnnlmTrainer(nn.Rnnlm(97, 33, 150), nn.Adam())
    ids = np.random.randint(97, size=20 * 16 * steps + 1)
    return lambda: trainer.fit(ids[:-1], ids[1:], 1, 16, steps, verbose=False)


def sampling(length: int) -> Job:
    writer = nn.load(PROSE)
    return lambda: writer.generate(length=length)


# name: the smaller size, and what makes the job ready
CALLS: dict[str, tuple[int, Callable[[int], Job]]] = {
    "read and tokenise by char, characters": (2_000_000, reading("char")),
    "the same by word": (2_000_000, reading("word")),
    "the same by subword": (2_000_000, reading("subword")),
    "read pairs, rows": (20_000, reading_pairs),
    "`save`, vocabulary": (5_000, saving),
    "`load`, vocabulary": (5_000, loading),
    "`fit`, 20 batches, time steps": (50, training),
    "`generate`, tokens": (1_000, sampling),
}

# name: the smaller size, and the command's words
SCRIPTS: dict[str, tuple[int, Callable[[int], list[Any]]]] = {
    "`solve.py`, questions": (
        3_000,
        lambda n: ["ch_arith/solve.py", *(f"{k % 1000}+{k // 1000}" for k in range(n))],
    ),
    "`generate.py`, tokens": (400, lambda n: ["ch_charlm/generate.py", "--length", n]),
    "`haiku.py`, poems": (1, lambda n: ["ch_charlm/haiku.py", "-n", n]),
    "`ch_charlm/evaluate.py`, characters": (
        10_000,
        lambda n: ["ch_charlm/evaluate.py", "--data", text_file(n)],
    ),
    "`ch_charlm/train.py`, an epoch, characters": (
        30_000,
        lambda n: ["ch_charlm/train.py", "--epochs", 1, "--data", text_file(n)],
    ),
    "`translate.py`, sentences": (
        100,
        lambda n: ["ch_translate/translate.py", *(source for source, _ in phrasebook()[:n])],
    ),
}


def run(command: list[Any], folder: str) -> tuple[float, int, str]:
    """A process's seconds, peak MB and output."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    started = time.perf_counter()
    words, pipe = [sys.executable, *map(str, command)], subprocess.PIPE
    with subprocess.Popen(
        words, cwd=folder, env=environment, stdout=pipe, stderr=subprocess.STDOUT, text=True
    ) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(output)
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - started, round(usage.ru_maxrss * unit / 1e6), output


def measure(name: str, size: int, folder: str) -> tuple[float, int]:
    if name in CALLS:
        run([Path(__file__).resolve(), name, size], folder)  # makes the files
        _, peak, output = run([Path(__file__).resolve(), name, size], folder)
        return float(output.split()[-1]), peak
    script, *words = SCRIPTS[name][1](size)
    return run([ROOT / script, "--device", "cpu", *words], folder)[:2]


def main() -> None:
    if len(sys.argv) == 3:  # one library call, in a process of its own
        job, started = CALLS[sys.argv[1]][1](int(sys.argv[2])), time.perf_counter()
        job()
        return print(time.perf_counter() - started)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for module in ("numpy", "scratchnn", "torch", "jax"):
            print(f"import {module}: {run(['-c', f'import {module}'], folder)[0]:.2f} s")
        print("\n| Job | Size | Seconds | At ten times | Growth | MB |\n" + "|---" * 6 + "|")
        for name, (size, _) in (CALLS | SCRIPTS).items():
            (small, _), (large, peak) = (measure(name, n, folder) for n in (size, 10 * size))
            print(
                f"| {name} | {size:,} | {small:.3f} | {large:.3f} | {large / small:.1f}× | {peak} |"
            )


if __name__ == "__main__":
    main()
