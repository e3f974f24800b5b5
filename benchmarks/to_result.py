"""Time whole training runs beside tuned PyTorch recipes, one after the other.

python benchmarks/to_result.py                                  addition, in a minute
python benchmarks/to_result.py --shakespeare tinyshakespeare    and text, in six more
"""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

from scaling import ROOT, run

import scratchnn as nn
from scratchnn.datasets.corpus import joined, read_corpus

PEER = ROOT / "benchmarks" / "torch_recipes.py"


def addition(folder: str) -> None:
    ours, theirs = [], []
    for seed in range(3):
        script, out = ROOT / "ch_arith" / "train_seq2seq.py", Path(folder, f"add-{seed}")
        options = ["--reverse", "--peeky", "--device", "cpu", "--seed", seed, "--out", out]
        seconds, *_ = run([script, *options], folder)
        ours.append(
            (seconds, json.loads((out / "metrics.json").read_text())["test"]["exact_match"])
        )
        seconds, _, output = run([PEER, "addition", seed], folder)
        theirs.append((seconds, float(output.split()[-1])))
    for name, runs in (("scratchnn", ours), ("PyTorch", theirs)):
        times, scores = zip(*runs, strict=True)
        exact = ", ".join(f"{score:.2%}" for score in scores)
        print(f"addition, {name}: {statistics.median(times):.1f} s; exact match {exact}")


def shakespeare(source: str, minutes: float, folder: str) -> None:
    """Both learn from the first nine tenths, and are scored on the last."""
    text, path = joined(read_corpus([source])), Path(folder, "text.txt")
    path.write_text(text)
    seconds, _, output = run([PEER, "shakespeare", path, 3], folder)
    print(f"text, PyTorch: {seconds:.0f} s; {float(output.split()[-1]):.3f} nats")
    options = ["--data", path, "--minutes", minutes, "--device", "cpu", "--out", "text"]
    seconds, *_ = run([ROOT / "ch_charlm" / "train.py", *options], folder)
    loss = nn.load(Path(folder, "text")).evaluate(text[len(text) * 9 // 10 :])["loss"]
    print(f"text, scratchnn: {seconds:.0f} s; {loss:.3f} nats")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--shakespeare", metavar="DATA", help="a path, or the catalogue's name")
    parser.add_argument("--minutes", type=float, default=2, help="for our run on it (default 2)")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        addition(folder)
        if args.shakespeare:
            shakespeare(args.shakespeare, args.minutes, folder)


if __name__ == "__main__":
    main()
