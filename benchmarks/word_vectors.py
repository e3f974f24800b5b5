"""Time ch_words/train.py beside gensim's skip-gram, and score both on WordSim-353.

python benchmarks/word_vectors.py PYTHON        that of an environment which has gensim
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from scratchnn.datasets.corpus import joined, read_corpus
from scratchnn.datasets.roles import by_role

CHAPTER = Path(__file__).resolve().parents[1] / "ch_words"
GENSIM = """
import os, sys
from gensim.models import Word2Vec
model = Word2Vec(corpus_file=sys.argv[1], sg=1, epochs=10, workers=os.cpu_count())
model.wv.save_word2vec_format(sys.argv[2])
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("--data", default="ptb")
    parser.add_argument("--ratings", default="wordsim353")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        text, out = Path(folder, "text.txt"), Path(folder, "out")
        text.write_text(joined(by_role(read_corpus([args.data]))["train"]).lower(), "utf-8")
        ours: list[Any] = [sys.executable, CHAPTER / "train.py", "--device", "cpu", "--data", text]
        commands: dict[str, list[Any]] = {"gensim": [args.python, "-c", GENSIM, text]}
        commands |= {
            name: [*ours, "--method", name, "--out"] for name in ("cbow", "skipgram", "counts")
        }
        for name, command in commands.items():
            started = time.perf_counter()
            subprocess.run([*command, f"{out}-{name}"], check=True, capture_output=True)
            print(f"{name}: {time.perf_counter() - started:.1f} s", end=" ", flush=True)
            scoring: list[Any] = [
                CHAPTER / "evaluate.py",
                "--model",
                f"{out}-{name}",
                "--data",
                args.ratings,
            ]
            subprocess.run([sys.executable, *scoring], check=True, stderr=subprocess.DEVNULL)


if __name__ == "__main__":
    main()
