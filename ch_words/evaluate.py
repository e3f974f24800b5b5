"""Measure how well the vectors' cosines agree with people's ratings of pairs of words.

example:
  python ch_words/evaluate.py --model runs/words --data wordsim353
"""

import json
import math

import words_data

import scratchnn as nn
from scratchnn.cli.script import new_parser, script, start
from scratchnn.datasets.catalogue import open_sources
from scratchnn.text.files import Document
from scratchnn.text.rows import separated_rows


def read_ratings(document: Document) -> list[tuple[str, str, float]]:
    """Each row begins with two words and a number. Titles and one header may stand above them."""
    ratings: list[tuple[str, str, float]] = []
    has_header = False
    for line, cells in separated_rows(document):
        try:
            first, second, rating, *_ = filter(None, cells)
            if not math.isfinite(number := float(rating.replace(",", "."))):
                raise ValueError(rating)
            ratings.append((first, second, number))
        except ValueError as error:
            if ratings or has_header:
                where = f"{document.name}, line {line}"
                raise nn.InputError(f"{where}: expected two words and a number") from error
            has_header = len(list(filter(None, cells))) >= 3
    if not ratings:
        raise nn.InputError(f"{document.name} has no rows of two words and a number")
    return ratings


@script
def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument(
        "--data", default="wordsim353", help="a table of word, word, rating (default: wordsim353)"
    )
    parser.add_argument("--encoding", default="utf-8", help="of that file (default: utf-8)")
    words_data.add_vectors_option(parser)
    args = start(parser)

    documents = open_sources([args.data], "ratings", args.encoding)
    ratings = [row for document in documents for row in read_ratings(document)]
    spearman, pairs = nn.WordVectors.load(args.model).agreement(ratings)
    print(
        json.dumps(
            {"spearman": round(spearman, 4), "pairs": pairs, "unknown": len(ratings) - pairs}
        )
    )


if __name__ == "__main__":
    main()
