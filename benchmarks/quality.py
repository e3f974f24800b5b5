"""Measure what the shipped models write, or yours. The figures are on the models' cards.

examples:
  python benchmarks/quality.py stories --data stories_text/test.txt
  python benchmarks/quality.py haiku
  python benchmarks/quality.py subjects --data benchmarks/haiku_subjects.txt
  python benchmarks/quality.py french --data tatoeba
"""

import itertools
import json
import random
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sacrebleu.metrics import BLEU

import scratchnn as nn
from scratchnn.cli import options
from scratchnn.cli.script import new_parser, script, start
from scratchnn.datasets.corpus import joined, read_corpus
from scratchnn.datasets.pairs import MAX_TEST, PairReader, split_by_source
from scratchnn.pretrained import HAIKU_ADAPTER
from scratchnn.text.poems import WORD, syllables, syllables_by_line
from scratchnn.text.readers import Pair

JUDGE = "hf:openai-community/gpt2"
NAMES = """Kevin Priya Oksana Zhang Mohammed Siobhan Björn Ngozi Xavier Hiroshi Guadalupe Dmitri
    Aaliyah Thaddeus Yusuf Ingrid Kwame Christopher Jennifer José Olivia"""
ALSO_WORDS = "Grace Bill Rose Hunter"


def judged(texts: list[str]) -> float:
    """GPT-2's mean loss per token. Loops and stock phrases lower it too, so read the texts."""
    judge = nn.load(JUDGE)
    return float(np.mean([judge.evaluate(text)["loss"] for text in texts]))


def stories(writer: nn.Writer, unseen: str, seed: int) -> dict[str, float]:
    """40 samples, at the settings of generate.py."""
    samples = writer.generate("", None, 40, temperature=0.75, top_p=0.9, seed=seed)
    words = [WORD.findall(sample.lower()) for sample in samples]
    triples = [list(zip(row, row[1:], row[2:], strict=False)) for row in words]
    # Some are the books' own, such as Wiggily.
    strange = [word for row in words for word in row if not syllables(word.removesuffix("'s"))]
    print("not in the dictionary:", *sorted(set(strange)))
    scores = writer.evaluate(unseen)
    return {
        "gpt2_loss": judged([sample.strip()[:400] for sample in samples]),
        "distinct_triples": float(np.mean([len(set(row)) / len(row) for row in triples])),
        "not_in_the_dictionary": len(strange) / sum(map(len, words)),
        "nats_per_character": scores["loss"] * scores["tokens"] / len(unseen),
    }


def haiku(writer: nn.Writer, seed: int) -> dict[str, float]:
    """40 poems in a row. GPT-2 reads them with commas for their line ends."""
    poems = nn.haiku(writer, 40, seed=seed)
    print(*(poem.replace("\n", " / ") for poem in poems), sep="\n")
    lines = "\n".join(poems).split("\n")
    return {
        "gpt2_loss": judged([poem.replace("\n", ", ") for poem in poems]),
        "in_form": float(np.mean([syllables_by_line(poem) == [5, 7, 5] for poem in poems])),
        "copied_lines": writer.poems.count_copies(lines) / len(lines) if writer.poems else np.nan,
    }


def subjects(writer: nn.Writer, lines: list[str], seed: int) -> dict[str, float]:
    """One poem for each subject. Whether it is on the subject has to be judged by reading it."""
    poems, seconds = [], []
    for subject in lines:
        started = time.perf_counter()
        poems += nn.haiku(writer, about=subject, seed=seed)
        seconds.append(time.perf_counter() - started)
        print(f"{subject}:", " / ".join(poems[-1].split("\n")), flush=True)
    return {
        "in_form": float(np.mean([syllables_by_line(poem) == [5, 7, 5] for poem in poems])),
        "median_seconds": float(np.median(seconds)),
        "most_seconds": max(seconds),
    }


def french(translator: nn.Translator, test: list[Pair], seed: int) -> dict[str, float]:
    """BLEU by the spelling of the source, ignoring the translation's case and final stop."""
    references: dict[str, list[str]] = {}
    for source, target in test:
        references.setdefault(source, []).append(target)
    sources, rng = list(references), random.Random(seed)

    def loose(text: str) -> str:
        return text.lower().rstrip(" .!?")

    def bleu(spell: Callable[[str], str]) -> float:
        guesses = translator.translate(list(map(spell, sources)), notices=False)
        streams: Any = list(itertools.zip_longest(*(map(loose, r) for r in references.values())))
        return BLEU().corpus_score(list(map(loose, guesses)), streams).score

    def intact(pattern: str, new: Callable[[], str]) -> float:
        """What the pattern finds in a source is replaced, three times over."""
        cases = [(source, new()) for source in 3 * sources if re.search(pattern, source)]
        lines = [re.sub(pattern, item, source, count=1) for source, item in cases]
        found = translator.translate(lines, notices=False)
        pairs = zip(cases, found, strict=True)
        return float(np.mean([item in re.findall(r"\d+|[^\W\d]+", x) for (_, item), x in pairs]))

    return {
        "cased_bleu": nn.eval_translation(translator, test)["bleu"],
        "as_written": bleu(str),
        "lower_case": bleu(loose),
        "capitals": bleu(str.upper),
        "numbers": intact(
            r"\b(\d+|two|three|four|five|six|ten|twenty|thirty)\b",
            lambda: str(rng.randrange(10 ** (digits := rng.randint(2, 4)), 10 ** (digits + 1))),
        ),
        "names": intact(r"\b(Tom|Mary)\b", lambda: rng.choice(NAMES.split())),
        "names_that_are_words": intact(r"\b(Tom|Mary)\b", lambda: rng.choice(ALSO_WORDS.split())),
    }


@script
def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("kind", choices=["stories", "haiku", "subjects", "french"])
    parser.add_argument("--model", help="(default: the shipped one)")
    parser.add_argument("--data", nargs="+", help="unseen text, subjects, or pairs to be split")
    args = start(parser)
    if args.kind != "haiku" and not args.data:
        parser.error("give --data")
    name = args.model or args.kind

    if args.kind == "french":
        test = split_by_source(PairReader().read(args.data), max_test=MAX_TEST).test
        scores = french(options.open_model(name, nn.Translator), test, args.seed)
    elif args.kind == "stories":
        unseen = joined(read_corpus(args.data))
        scores = stories(options.open_model(name, nn.Writer), unseen, args.seed)
    elif args.kind == "subjects":
        writer = options.open_model(args.model or HAIKU_ADAPTER, nn.Writer)
        scores = subjects(writer, Path(args.data[0]).read_text("utf-8").splitlines(), args.seed)
    else:
        scores = haiku(options.open_model(name, nn.Writer), args.seed)
    print(json.dumps({name: round(score, 4) for name, score in scores.items()}))


if __name__ == "__main__":
    main()
