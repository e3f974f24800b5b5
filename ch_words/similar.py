"""List the words whose vectors are nearest to a word's, with their cosines.

example:
  python ch_words/similar.py --model runs/words year
"""

import words_data

import scratchnn as nn
from scratchnn.cli import options
from scratchnn.cli.script import new_parser, script, start


@script
def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("words", nargs="+", metavar="WORD")
    parser.add_argument("-n", type=options.COUNT, default=10, help="how many (default: 10)")
    words_data.add_vectors_option(parser)
    args = start(parser)

    vectors = nn.WordVectors.load(args.model)
    for word in args.words:
        found = vectors.similar(word, args.n)
        if len(args.words) > 1:
            print(f"{word}:")
        words_data.show(found)


if __name__ == "__main__":
    main()
