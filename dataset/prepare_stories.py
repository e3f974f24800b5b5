"""Write the text that the shipped stories model learns from: train.txt, valid.txt and test.txt.

example:
  python dataset/prepare_stories.py --out stories_text
"""

import re
from collections import Counter
from pathlib import Path

from prepare_prose import SLURS

from scratchnn.cli.script import new_parser, script
from scratchnn.datasets.corpus import read_corpus
from scratchnn.text.sentences import straight_quotes

# Whole books, by their Project Gutenberg numbers. The test has one by each of six authors.
HELD_OUT = {"valid": {24590, 46950}, "test": {5845, 21844, 35002, 46952, 60017, 62794}}

PUBLISHERS_WORDS = re.compile(
    r"(?i)\b(illustrat|publish|copyright|transcrib|postpaid|series|volume|frontispiece|author)"
)
# Some books give their characters a minstrel's accent, or describe people by race.
CARICATURE = re.compile(
    r"\bAh(?:'\w+| [a-z])|\b[Yy]o'|\bmah\b|\b[Ss]uh\b|(?i:\b(pickanin|injun|redskin|mammy|cannibal"
    r"|eskimo|indian|natives|(colored|black) (m[ae]n|boy|wom[ae]n|cook|folk|people)))"
)


def paragraphs_of(book: str) -> list[str]:
    """Those that are running prose, from the story's first speech to its last."""
    book = re.sub(r"\[[^\]]{0,600}\]", "", book.partition("\nTHE END")[0])  # captions
    book = re.sub("[—―–]+", "--", straight_quotes(book).replace("`", "'").replace("_", ""))
    book = re.sub(r"\b([Cc])oon(?=s?\b)", lambda c: "Raccoon" if c[1] == "C" else "raccoon", book)
    parts = [" ".join(part.split()) for part in book.split("\n\n")]
    prose = [
        part
        for part in parts
        if re.fullmatch(r"""[\w ,.;:!?'"()$-]+[.!?:"]""", part, re.ASCII)
        and sum(map(str.islower, part)) > len(part) / 2
        and not PUBLISHERS_WORDS.search(part)
    ]
    speeches = [k for k, part in enumerate(prose) if re.search(r'[,!?]" \w+ [\w ]+[.,]', part)]
    return prose[speeches[0] : speeches[-1] + 1]


@script
def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--data", nargs="+", default=["stories"], help="(default: stories)")
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    args = parser.parse_args()

    books = {
        int(re.findall(r"\d+", name)[-1]): paragraphs_of(text)
        for name, text in read_corpus(args.data)
    }
    books_with = Counter(part for parts in books.values() for part in set(parts))
    splits: dict[str, list[str]] = {"train": [], "valid": [], "test": []}
    for number in sorted(books, key=lambda number: str(number)[::-1]):  # this mixes the authors
        split = next((name for name, held in HELD_OUT.items() if number in held), "train")
        splits[split] += [
            part
            for part in books[number]
            if (books_with[part] == 1 or len(part) < 60)  # advertisements repeat
            and not (SLURS.search(part) or CARICATURE.search(part))
        ]

    args.out.mkdir(parents=True)
    for name, parts in splits.items():
        (args.out / f"{name}.txt").write_text("\n\n".join(parts), "utf-8")


if __name__ == "__main__":
    main()
