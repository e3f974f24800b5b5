"""Train a plain RNN, a GRU and an LSTM on the same text, for one table and one plot.

examples:
  python ch_charlm/compare.py
  python ch_charlm/compare.py --data tinyshakespeare --epochs 4
"""

import functools
from dataclasses import replace

import numpy as np

import scratchnn as nn
from scratchnn.cli import language
from scratchnn.cli.comparison import Comparison
from scratchnn.cli.run_folder import RunFolder
from scratchnn.cli.script import new_parser, script, start
from scratchnn.notices import notify


@script
def main() -> None:
    parser = new_parser(__doc__)
    language.add_training_options(parser, "charlm compare")
    args = start(parser)
    if args.cell:
        parser.error("this script tries every --cell")
    corpus = language.Corpus(args)
    recipe = language.choose_recipe(args, corpus)
    run = RunFolder(args, "compare", recipe, corpus.test)

    comparison = Comparison(run, "loss", ["Test loss", "Test perplexity", "Unknown tokens"])
    for cell in ("rnn", "gru", "lstm"):
        notify(f"--- {cell}")
        np.random.seed(args.seed)
        model = replace(recipe, cell=cell).new_model(len(corpus.tokenizer), corpus.ids["train"])
        trainer = nn.RnnlmTrainer(model, recipe.optimizer())
        trainer.fit(
            *corpus.shifted("train"),
            **recipe.fit_options() | run.checkpointing(trainer, name=f"checkpoint-{cell}"),
            minutes=args.minutes,
            valid=corpus.shifted("valid"),
            callbacks=[functools.partial(recipe.adjust_rate, trainer.optimizer)],
        )
        test = nn.Writer(model, corpus.tokenizer).evaluate(corpus.test)
        scores = [f"{test['loss']:.3f}", f"{test['perplexity']:.2f}", f"{test['unknown']:,}"]
        comparison.add(cell.upper(), trainer, scores)
    comparison.finish()


if __name__ == "__main__":
    main()
