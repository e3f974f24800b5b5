"""Train six variants on the same data, for one table and one plot.

examples:
  python ch_arith/compare.py
  python ch_arith/compare.py --preset book
  python ch_arith/compare.py --task date --minutes 0.5
"""

from dataclasses import replace
from typing import Any

import arith_data
import numpy as np
from arith_recipes import FOR_A_TRANSFORMER

import scratchnn as nn
from scratchnn.cli.cells import find_cell
from scratchnn.cli.comparison import Comparison
from scratchnn.cli.options import with_options
from scratchnn.cli.run_folder import RunFolder
from scratchnn.cli.script import new_parser, script, start
from scratchnn.notices import notify

VARIANTS = {  # name: the model, and whether it reads the question backwards
    "plain": (nn.Seq2seq, False),
    "reversed": (nn.Seq2seq, True),
    "peeky": (nn.PeekySeq2seq, False),
    "reversed + peeky": (nn.PeekySeq2seq, True),
    "reversed + attention": (nn.AttentionSeq2seq, True),
    "transformer": (nn.TransformerSeq2seq, False),
}


@script
def main() -> None:
    parser = new_parser(__doc__)
    arith_data.add_training_options(parser, "arith compare")
    args = start(parser)
    task, data, usual = arith_data.prepare(args)
    run = RunFolder(args, "compare", usual, data.test)

    def train(number: int, kind: Any, reverse: bool) -> tuple[nn.Solver, nn.Trainer]:
        np.random.seed(args.seed)
        formats = arith_data.formats(data, task, usual, reverse=reverse)
        V, recipe = len(formats[0].characters), usual
        if kind is nn.TransformerSeq2seq:  # it needs a gentler recipe than the others share
            recipe = with_options(replace(usual, **FOR_A_TRANSFORMER), args)
            sizes, options = [V, recipe.hidden_size], {"context": max(x.width for x in formats) + 1}
        else:
            sizes = [V, recipe.wordvec_size, recipe.hidden_size]
            options = {"cell": find_cell(args.cell), "num_layers": recipe.layers}
            options["layer_norm"] = recipe.layer_norm
        model = kind(*sizes, embedding_scale=recipe.embedding_scale, **options)
        optimizer = getattr(nn, recipe.optimizer)(**recipe.optimizer_options())
        solver, trainer = nn.Solver(model, *formats, task), nn.Trainer(model, optimizer)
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
