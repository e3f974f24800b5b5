"""Train five variants on the same data with the same recipe, for one table and one plot.

examples:
  python ch_arith/compare.py
  python ch_arith/compare.py --preset book
"""

import numpy as np

import scratchnn as nn
from scratchnn.cli import arithmetic
from scratchnn.cli.comparison import Comparison
from scratchnn.cli.run_folder import RunFolder
from scratchnn.cli.script import new_parser, script, start
from scratchnn.notices import notify

VARIANTS = {  # name: the model, and whether it reads the question backwards
    "plain": (nn.Seq2seq, False),
    "reversed": (nn.Seq2seq, True),
    "peeky": (nn.PeekySeq2seq, False),
    "reversed + peeky": (nn.PeekySeq2seq, True),
    "reversed + attention": (nn.AttentionSeq2seq, True),
}


@script
def main() -> None:
    parser = new_parser(__doc__)
    arithmetic.add_training_options(parser, "arith compare")
    args = start(parser)
    task, data, recipe = arithmetic.prepare(args)
    run = RunFolder(args, "compare", recipe, data.test)

    def train(number: int, kind: type[nn.Seq2seq], reverse: bool) -> tuple[nn.Solver, nn.Trainer]:
        np.random.seed(args.seed)
        formats = nn.text_formats(data.train + data.valid + data.test, task, reverse=reverse)
        sizes = len(formats[0].characters), recipe.wordvec_size, recipe.hidden_size
        model = kind(
            *sizes, cell=args.cell, num_layers=args.layers, embedding_scale=recipe.embedding_scale
        )
        solver, trainer = nn.Solver(model, *formats, task), nn.Trainer(model, recipe.optimizer())
        trainer.fit(
            *solver.encode(recipe.one_epoch(data.train)),
            **recipe.fit_options() | run.checkpointing(trainer, name=f"checkpoint-{number}"),
            minutes=args.minutes,
            valid=solver.encode(data.valid),
            validate=lambda: solver.evaluate(data.valid),
        )
        return solver, trainer

    comparison = Comparison(run, "exact_match", ["Test exact match"])
    for number, (name, variant) in enumerate(VARIANTS.items(), 1):
        notify(f"--- {name}")
        solver, trainer = train(number, *variant)
        comparison.add(name, trainer, [f"{solver.evaluate(data.test)['exact_match']:.2%}"])
    comparison.finish(ylim=(0, 1.02))


if __name__ == "__main__":
    main()
