"""Draw some words and their nearest neighbours in two dimensions.

example:
  python ch_words/plot.py --model runs/words monday dollar japan
"""

import numpy as np
import words_data

import scratchnn as nn
from scratchnn.cli.script import new_parser, number, picture_name, script, start
from scratchnn.plots.figures import plot_words, unused_path

MAX_WORDS = 300  # more could not be read


@script
def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD", help="(default: a few common words)")
    parser.add_argument(
        "-n", type=number(int, 0), default=5, help="neighbours of each word (default: 5)"
    )
    parser.add_argument("--out", type=picture_name, help="(default: a new words.png)")
    words_data.add_vectors_option(parser)
    args = start(parser)

    vectors = nn.WordVectors.load(args.model)
    stride = len(vectors.words) // 50 + 1
    asked = args.words or vectors.words[stride::stride][:8]
    if len(asked) * (1 + args.n) > MAX_WORDS:
        raise nn.InputError(f"a plot has at most {MAX_WORDS} words: give fewer, or a lower -n")
    neighbours = [other for word in asked for other, _ in vectors.similar(word, args.n)]
    rows = list(dict.fromkeys(map(vectors.row_of, [*asked, *neighbours])))
    if len(rows) < 3 or vectors.matrix.shape[1] < 2:
        raise nn.InputError(
            "a plot needs at least three words, with vectors of two numbers or more"
        )

    # PCA: we keep the two directions along which these vectors differ most.
    points = nn.normalize(vectors.matrix[rows])
    U, S, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    path = args.out or unused_path("words", ".png")
    plot_words(path, [vectors.words[row] for row in rows], U[:, :2] * S[:2])
    print(path)


if __name__ == "__main__":
    main()
