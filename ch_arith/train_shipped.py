"""Train the addition model that ships, and try it on all of the million sums that it accepts.

It is meant to be right, not to be measured, so nothing is held out.

example:
  python ch_arith/train_shipped.py
"""

import numpy as np

import scratchnn as nn
from scratchnn.backend.processes import world
from scratchnn.cli.run_folder import new_run_folder
from scratchnn.cli.script import new_parser, script, start

EXAMPLES = 3_000_000


@script
def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--out", metavar="DIR", help="(default: a new folder under runs/)")
    args = start(parser)
    folder = new_run_folder(args.out, "shipped") if world.rank == 0 else None

    pairs = [(f"{a}+{b}", str(a + b)) for a in range(1000) for b in range(1000)]
    questions, answers = nn.text_formats(pairs, "add", reverse=True)
    model = nn.PeekySeq2seq(len(questions.characters), 16, 64, embedding_scale=1.0)
    solver = nn.Solver(model, questions, answers, "add")
    x, t = solver.encode(pairs)

    # Short sums are few, but they are the ones that people try first: draw them more often.
    a, b = np.random.randint(10 ** np.random.choice([1, 2, 3, 3], size=(2, EXAMPLES)))
    rows = 1000 * a + b
    trainer = nn.Trainer(model, nn.AdamW(0.01, 0.9, 0.99, weight_decay=0.03))
    trainer.fit(x[rows], t[rows], 1, 128, max_grad=1.0, schedule=nn.linear_schedule())

    if folder:
        nn.save(solver, folder / "model.safetensors")
    print(f"right: {solver.evaluate(pairs)['exact_match'] * len(pairs):,.0f} of {len(pairs):,}")


if __name__ == "__main__":
    main()
