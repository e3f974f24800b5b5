"""Rerun the published comparison on small_vocab, with our own two models as its last rows.

Every row reads as many pairs as the published ones did: ten epochs of 110,288.

examples:
  python ch_translate/compare.py
  python ch_translate/compare.py --only tagger default
"""

import functools
from dataclasses import replace
from typing import Any

import numpy as np
import translation_data
from translation_recipes import BIGRU, COMPARISON, PUBLISHED_EXAMPLES, TRANSFORMER, Recipe

import scratchnn as nn
from scratchnn.cli import options
from scratchnn.cli.comparison import Comparison
from scratchnn.cli.resuming import as_it_began
from scratchnn.cli.run_folder import RunFolder
from scratchnn.cli.script import beside, new_parser, script, start
from scratchnn.notices import notify
from scratchnn.pipelines.translation_scores import token_accuracies

HEADINGS = ["Published", "Per token", "Without padding", "Exact match", "BLEU"]


@script
def main() -> None:
    parser = new_parser(__doc__)
    translation_data.add_data_options(parser, "small_vocab, with a fifth to test")
    parser.set_defaults(data=["small_vocab"], test_share=0.2)
    kinds = ["tagger", "bigru", "default", "transformer"]
    parser.add_argument("--only", nargs="+", choices=kinds, default=kinds, help="(default: all)")
    options.add_run_options(parser, "translate compare", "to equal the published updates")
    args = start(parser)

    data, style = translation_data.load_splits(args, BIGRU.clean)
    epochs = args.epochs or min(round(PUBLISHED_EXAMPLES / len(data.train)), 100)
    build = beside(__file__, "train.py")["build"]
    ours = Recipe(level=BIGRU.level, clean=BIGRU.clean, epochs=epochs)
    if args.minutes and not args.resume:
        ours = translation_data.Languages(data.train, style, ours).fitted(
            ours, data.train, args.minutes, build
        )
    ours = as_it_began(ours, args)
    run = RunFolder(args, "compare", ours, data.test)
    notify(f"each row gets {epochs} epochs of {len(data.train):,} pairs")
    rows = {
        name: (replace(row, epochs=epochs), f"{p:.2f}%") for name, (row, p) in COMPARISON.items()
    }
    alike: Any = {name: getattr(ours, name) for name in ("level", "clean", "epochs", "dropout")}
    rows |= {"default": (ours, ""), "transformer": (replace(TRANSFORMER, **alike), "")}
    accuracies = functools.partial(token_accuracies, width=BIGRU.max_length)

    comparison = Comparison(run, "token_accuracy", HEADINGS)
    for number, (name, (recipe, published)) in enumerate(rows.items(), 1):
        if not name.startswith(tuple(args.only)):
            continue
        notify(f"--- {name}")
        np.random.seed(args.seed)
        languages = translation_data.Languages(data.train, style, recipe)
        recipe = recipe.fitted(languages.tokens, len(languages.target))
        trainer = nn.Trainer(*build(recipe, languages))
        translator = languages.translator(trainer.model, recipe)
        trainer.fit(
            *translator.encode(data.train),
            **recipe.fit_options() | run.checkpointing(trainer, name=f"checkpoint-{number}"),
            minutes=args.minutes,
            valid=translator.encode(data.valid),
            validate=functools.partial(accuracies, translator, data.valid),
        )
        test = accuracies(translator, data.test) | nn.eval_translation(translator, data.test)
        shares = [f"{test[k]:.2%}" for k in ("token_accuracy", "unpadded_accuracy", "exact_match")]
        comparison.add(name, trainer, [published, *shares, f"{test['bleu']:.1f}"])
    comparison.finish()


if __name__ == "__main__":
    main()
