"""Write the text that the shipped prose model learns from: train.txt, valid.txt and test.txt.

example:
  python dataset/prepare_prose.py --data gutenberg --out prose_text
"""

import re
from pathlib import Path

from scratchnn.cli.script import new_parser, script
from scratchnn.datasets.corpus import read_corpus

TEST_BOOK = "alice’s adventures in wonderland"  # kept whole, and out of training

# A paragraph with one of these is left out, even where the word is meant innocently.
SLURS = re.compile(
    r"\b(nigg\w*|negr(o|oes|ess)|g[iy]ps\w*|jew(s|ess)?|lascars?|arabs?|chinks?|chinam[ae]n|coolies?"
    r"|mulatt\w*|half-breeds?|squaws?|savages?|heathens?|crippled?s?|idiots?|sluts?|huss(y|ies))\b",
    re.IGNORECASE,
)


@script
def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--data", nargs="+", default=["gutenberg"], help="(default: gutenberg)")
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    args = parser.parse_args()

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
        splits["train"] += kept[:last_hundredth]
        splits["valid"] += kept[last_hundredth:]

    args.out.mkdir(parents=True)
    for name, parts in splits.items():
        (args.out / f"{name}.txt").write_text("\n\n".join(parts), "utf-8")


if __name__ == "__main__":
    main()
