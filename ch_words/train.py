"""Learn a vector for each word of a text, so that words with like meanings get like vectors.

examples:
  python ch_words/train.py --data ptb --out runs/words
  python ch_words/train.py --data my_book.txt --method counts
"""

import argparse
import json

import numpy as np
import words_data
from words_recipes import MAX_COUNTED, RECIPES, Recipe

import scratchnn as nn
from scratchnn.cli import options
from scratchnn.cli.resuming import as_it_began
from scratchnn.cli.run_folder import RunFolder
from scratchnn.cli.script import new_parser, script, start
from scratchnn.notices import notify
from scratchnn.words.contexts import subsample
from scratchnn.words.counting import truncated_svd
from scratchnn.words.vectors import FILE_NAME


def read_options() -> argparse.Namespace:
    parser = new_parser(__doc__)
    data = parser.add_argument_group("data")
    data.add_argument(
        "--data", nargs="+", metavar="FILE", help="files, folders, zips, or: ptb, stories"
    )
    options.add_file_options(data)
    data.add_argument("--raw", action="store_true", help="keep headers, ruby and line wrapping")
    data.add_argument(
        "--min-count", type=options.COUNT, default=5, help="leave out rarer words (default: 5)"
    )
    sizes = dict.fromkeys(["wordvec_size", "window", "max_vocab", "batch_size"], options.COUNT)
    kinds = {"method": list(RECIPES), **sizes, "lr": options.POSITIVE}
    options.add_recipe_options(parser.add_argument_group("model"), Recipe(), kinds)
    options.add_run_options(parser, "words train", "2 to 30, by the data")
    args = start(parser)
    if not args.data:
        parser.error("give the text with --data")
    return args


def by_counting(corpus: np.ndarray, V: int, recipe: Recipe) -> np.ndarray:
    """Count the neighbours, keep what is more than chance, and compress each row."""
    U, S = truncated_svd(
        nn.ppmi(nn.create_co_matrix(corpus, V, recipe.window)), recipe.wordvec_size
    )
    return U * np.sqrt(S)


@script
def main() -> None:
    args = read_options()
    recipe = options.with_options(RECIPES[args.method or "cbow"], args)
    if recipe.method == "counts" and recipe.max_vocab > MAX_COUNTED:
        raise nn.InputError(f"with --method counts, --max-vocab is at most {MAX_COUNTED:,}")
    words, corpus = words_data.read_words(args, recipe.max_vocab)
    V, D = len(words), recipe.wordvec_size

    if recipe.method == "counts":
        run = RunFolder(args, "words", recipe, words)
        matrix = by_counting(corpus, V, recipe)
    else:
        contexts, target = nn.create_contexts_target(
            subsample(corpus, recipe.subsample), recipe.window
        )
        recipe = as_it_began(recipe.fitted(len(target)), args)
        kind = nn.CBOW if recipe.method == "cbow" else nn.SkipGram
        model = kind(V, D, recipe.window, corpus, shared_negatives=recipe.shared_negatives)
        run = RunFolder(args, "words", recipe, words)
        trainer = nn.Trainer(model, nn.AdamW(recipe.lr, weight_decay=recipe.weight_decay))
        trainer.fit(
            contexts,
            target,
            recipe.epochs or 1,
            recipe.batch_size,
            schedule=nn.linear_schedule(),
            minutes=args.minutes,
            **run.checkpointing(trainer),
        )
        trainer.plot(path=run.path / "curves.png")
        matrix = nn.to_cpu(model.word_vecs)

    vectors = nn.WordVectors(words, matrix)
    for word in words[V // 50 :: V // 50 + 1][:6]:
        print(f"{word}: {', '.join(other for other, _ in vectors.similar(word, 6))}")
    if run.writes:
        vectors.save(run.path / FILE_NAME)
        (run.path / "checkpoint.safetensors").unlink(missing_ok=True)  # it is no longer needed
    metrics = {"data": {"train": len(corpus)}, "words": V, "seconds": round(args.clock.read(), 2)}
    run.save_text("metrics.json", json.dumps(metrics, indent=2))
    notify(f"the vectors are in {run.path / FILE_NAME}")


if __name__ == "__main__":
    main()
