"""Write the text that the shipped prose model learns from: train.txt, valid.txt and test.txt.

example:
  python dataset/prepare_prose.py --data gutenberg --out prose_text
"""

import random
import re
from collections import Counter
from pathlib import Path

from scratchnn.cli.script import new_parser, script
from scratchnn.datasets.corpus import read_corpus
from scratchnn.text.poems import dictionary

TEST_BOOK = "alice’s adventures in wonderland"  # kept whole, and out of training

# A paragraph with one of these is left out, even where the word is meant innocently.
SLURS = re.compile(
    r"\b(nigg\w*|negr(o|oes|ess)|g[iy]ps\w*|jew(s|ess)?|lascars?|arabs?|chinks?|chinam[ae]n|coolies?"
    r"|mulatt\w*|half-breeds?|squaws?|savages?|heathens?|crippled?s?|idiots?|sluts?|huss(y|ies))\b",
    re.IGNORECASE,
)

STRETCH = 12  # paragraphs that share one set of new names


def varied(paragraphs: list[str], rng: random.Random) -> list[str]:
    """A copy with other names in a quarter of it, and a rare word in capitals for emphasis.

    Five books have few names. A model that has met only those is lost in any other book.
    """
    counts = Counter(re.findall(r"[A-Za-z]+", " ".join(paragraphs)))
    names = [w for w, n in counts.items() if n >= 5 and len(w) > 3 and w.lower() not in counts]
    others = [w for w in dictionary() if 4 <= len(w) <= 9 and w.isalpha() and not SLURS.match(w)]
    new_names: dict[str, str] = {}

    def change(word: re.Match[str]) -> str:
        return new_names.get(word[0]) or (word[0].upper() if rng.random() < 0.002 else word[0])

    copy = []
    for index, paragraph in enumerate(paragraphs):
        if index % STRETCH == 0:
            new_names = {name: rng.choice(others).title() for name in names}
            new_names = new_names if rng.random() < 0.25 else {}
        copy.append(re.sub(r"[A-Za-z]+", change, paragraph))
    return copy


@script
def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--data", nargs="+", default=["gutenberg"], help="(default: gutenberg)")
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--varied", action="store_true", help="two copies, with some names changed")
    args = parser.parse_args()
    rng = random.Random(args.seed)

    splits: dict[str, list[str]] = {"train": [], "valid": [], "test": []}
    for _, text in read_corpus(args.data):
        if TEST_BOOK in text[:1000].lower():
            splits["test"].append(text)
            continue
        kept = [part for part in text.strip().split("\n\n") if not SLURS.search(part)]
        # Some editions write a dash as -- and some as —. The model should know both.
        middle, last_hundredth = len(kept) // 2, len(kept) * 99 // 100
        kept = [part.replace("—", "--") for part in kept]
        kept[middle:] = [part.replace("--", "—") for part in kept[middle:]]
        train = kept[:last_hundredth]
        splits["train"] += varied(train, rng) + varied(train, rng) if args.varied else train
        splits["valid"] += kept[last_hundredth:]

    args.out.mkdir(parents=True)
    for name, parts in splits.items():
        (args.out / f"{name}.txt").write_text("\n\n".join(parts), "utf-8")


if __name__ == "__main__":
    main()
