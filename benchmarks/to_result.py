"""Time whole training runs beside tuned PyTorch recipes, one after the other.

python benchmarks/to_result.py addition
python benchmarks/to_result.py shakespeare --minutes 2 3      ours, then PyTorch's
python benchmarks/to_result.py tatoeba --minutes 7 15
"""

import argparse
import json
import os
import statistics
import tempfile
from pathlib import Path

from scaling import ROOT, run

import scratchnn as nn
from scratchnn.datasets.corpus import joined, read_corpus
from scratchnn.datasets.pairs import MAX_TEST, PairReader, split_by_source

PEER = ROOT / "benchmarks" / "torch_recipes.py"


def addition(path: str | None, folder: str) -> None:
    """With `path`, ours is also timed on that file of sums."""
    runs: dict[str, list[tuple[float, float]]] = {}
    variants: dict[str, list[str]] = {"scratchnn": []}
    variants |= {"scratchnn --data": ["--data", path]} if path else {}
    for seed in range(3):
        for name, data in variants.items():
            script, out = ROOT / "ch_arith" / "train_seq2seq.py", Path(folder, f"{name}-{seed}")
            options = ["--reverse", "--peeky", "--device", "cpu", "--seed", seed, "--out", out]
            seconds, *_ = run([script, *options, *data], folder)
            test = json.loads((out / "metrics.json").read_text())["test"]
            runs.setdefault(name, []).append((seconds, test["exact_match"]))
        seconds, _, output = run([PEER, "addition", seed], folder)
        runs.setdefault("PyTorch", []).append((seconds, float(output.split()[-1])))
    for name, found in runs.items():
        times, scores = zip(*found, strict=True)
        exact = ", ".join(f"{score:.2%}" for score in scores)
        print(f"addition, {name}: {statistics.median(times):.1f} s; exact match {exact}")


def shakespeare(source: str, minutes: list[float], folder: str) -> None:
    """Both learn from the first nine tenths, and are scored on the last."""
    text, path = joined(read_corpus([source])), Path(folder, "text.txt")
    path.write_text(text)
    seconds, _, output = run([PEER, "shakespeare", path, minutes[1]], folder)
    print(f"text, PyTorch: {seconds:.0f} s; {float(output.split()[-1]):.3f} nats")
    options = ["--data", path, "--minutes", minutes[0], "--device", "cpu", "--out", "text"]
    seconds, *_ = run([ROOT / "ch_charlm" / "train.py", *options], folder)
    loss = nn.load(Path(folder, "text")).evaluate(text[len(text) * 9 // 10 :])["loss"]
    print(f"text, scratchnn: {seconds:.0f} s; {loss:.3f} nats")


def tatoeba(source: str, minutes: list[float], folder: str) -> None:
    """Both are scored on the same 2,000 unseen sources, decoded greedily."""
    seconds, _, output = run([PEER, "tatoeba", source, minutes[1]], folder)
    print(f"French, PyTorch: {seconds:.0f} s; BLEU {float(output.split()[-1]):.1f}")
    options = ["--data", source, "--minutes", minutes[0], "--device", "cpu", "--out", "french"]
    seconds, *_ = run([ROOT / "ch_translate" / "train.py", *options], folder)
    test = split_by_source(PairReader().read([source]), max_test=MAX_TEST).test
    bleu = nn.eval_translation(nn.load(Path(folder, "french")), test, beam=1)["bleu"]
    print(f"French, scratchnn: {seconds:.0f} s; BLEU {bleu:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("task", choices=["addition", "shakespeare", "tatoeba"])
    parser.add_argument("--minutes", type=float, nargs=2, default=[2, 3], help="(default: 2 3)")
    parser.add_argument("--data", type=os.path.abspath, help="a copy of the corpus, to use offline")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if args.task == "addition":
            addition(args.data, folder)
        elif args.task == "shakespeare":
            shakespeare(args.data or "tinyshakespeare", args.minutes, folder)
        else:
            tatoeba(args.data or "tatoeba", args.minutes, folder)


if __name__ == "__main__":
    main()
