"""A is to B as C is to what? List the words whose vectors are nearest to B - A + C.

example:
  python ch_words/analogy.py --model runs/words he his she
"""

import words_data

import scratchnn as nn
from scratchnn.cli import options
from scratchnn.cli.script import new_parser, script, start


@script
def main() -> None:
    parser = new_parser(__doc__)
    for name in "abc":
        parser.add_argument(name, metavar=name.upper())
    parser.add_argument("-n", type=options.COUNT, default=5, help="how many (default: 5)")
    words_data.add_vectors_option(parser)
    args = start(parser)

    words_data.show(nn.WordVectors.load(args.model).analogy(args.a, args.b, args.c, args.n))


if __name__ == "__main__":
    main()
