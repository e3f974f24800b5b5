"""Train a plain RNN, a GRU, an LSTM and two Transformers on one text, for a table and a plot.

examples:
  python ch_charlm/compare.py
  python ch_charlm/compare.py --data tinyshakespeare --minutes 1
"""

import argparse
import functools
from dataclasses import replace

import numpy as np
import text_data
import text_options

import scratchnn as nn
from scratchnn.cli.comparison import Comparison
from scratchnn.cli.run_folder import RunFolder
from scratchnn.cli.script import beside, new_parser, script, start
from scratchnn.notices import notify


@script
def main() -> None:
    parser = new_parser(__doc__)
    text_options.add_training_options(parser, "charlm compare")
    args = start(parser)
    if args.cell or args.arch:
        parser.error("this script tries every --cell and --arch")
    corpus = text_data.Corpus(args, text_data.open_data(args))

    build = functools.partial(beside(__file__, "train.py")["build"], corpus=corpus)
    usual = text_data.choose_recipe(args, corpus, build)
    run = RunFolder(args, "compare", usual, corpus.test)
    recipes = {cell.upper(): replace(usual, cell=cell) for cell in ("rnn", "gru", "lstm")}
    transformers = {} if args.preset else {"Transformer": "transformer", "Llama": "llama"}
    for name, arch in transformers.items():
        changes = {
            "arch": arch,
            "recurrent_dropout": 0,
            "dropout": usual.dropout,
            "resume": None,
        }
        recipe = text_data.choose_recipe(argparse.Namespace(**vars(args) | changes), corpus, build)
        recipes[name] = replace(recipe, epochs=usual.epochs)

    comparison = Comparison(run, "loss", ["Test loss", "Test perplexity", "Unknown tokens"])
    for name, recipe in recipes.items():
        notify(f"--- {name}")
        np.random.seed(args.seed)
        trainer = nn.RnnlmTrainer(*build(recipe))
        trainer.fit(
            *corpus.shifted("train"),
            **recipe.fit_options() | run.checkpointing(trainer, name=f"checkpoint-{name.lower()}"),
            minutes=args.minutes,
            valid=corpus.shifted("valid"),
            callbacks=[functools.partial(recipe.adjust_rate, trainer.optimizer)],
        )
        test = nn.Writer(trainer.model, corpus.tokenizer).evaluate(corpus.test)
        scores = [f"{test['loss']:.3f}", f"{test['perplexity']:.2f}", f"{test['unknown']:,}"]
        comparison.add(name, trainer, scores)
    comparison.finish()


if __name__ == "__main__":
    main()
