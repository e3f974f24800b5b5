"""Train a sequence-to-sequence model to answer questions, one character at a time.

examples:
  python ch_arith/train_seq2seq.py --reverse --peeky
  python ch_arith/train_seq2seq.py --task addsub --repeat --cell rnn
  python ch_arith/train_seq2seq.py --task date --attention
  python ch_arith/train_seq2seq.py --data my_questions.txt --attention
"""

from typing import Any

import scratchnn as nn
from scratchnn.cli import arithmetic
from scratchnn.cli.run_folder import RunFolder
from scratchnn.cli.script import new_parser, script, start
from scratchnn.notices import notify
from scratchnn.plots.figures import plot_attention
from scratchnn.runs.progress import format_scores
from scratchnn.training.evaluation import perplexity


@script
def main() -> None:
    # Options
    parser = new_parser(__doc__)
    group = parser.add_argument_group(
        "model", "By default the plain one; with --show-work, reversed and peeky."
    )
    group.add_argument("--reverse", action="store_true", help="read the question backwards")
    kind = group.add_mutually_exclusive_group()
    kind.add_argument("--peeky", action="store_true", help="show the decoder h at every step")
    kind.add_argument("--attention", action="store_true", help="let it look back at the question")
    kind.add_argument("--repeat", action="store_true", help="one-hot input and a repeated vector")
    arithmetic.add_training_options(parser, "arith train")
    args = start(parser)
    if args.show_work and not (args.reverse or args.peeky or args.attention or args.repeat):
        args.reverse = args.peeky = True
    if args.repeat and args.wordvec_size:
        parser.error("--repeat reads one-hot vectors, so it has no --wordvec-size")

    # Data: strings, and the formats that turn them into rows of character ids
    task, data, recipe = arithmetic.prepare(args)
    questions, answers = nn.text_formats(
        data.train + data.valid + data.test, task, reverse=args.reverse, start=not args.repeat
    )

    # Model
    V, D, H = len(questions.characters), recipe.wordvec_size, recipe.hidden_size
    options = {
        "cell": args.cell,
        "num_layers": args.layers,
        "embedding_scale": recipe.embedding_scale,
    }
    model: Any
    if args.repeat:
        model = nn.RepeatSeq2seq(V, None, H, answers.width, **options)
    elif args.attention:
        model = nn.AttentionSeq2seq(V, D, H, **options)
    elif args.peeky:
        model = nn.PeekySeq2seq(V, D, H, **options)
    else:
        model = nn.Seq2seq(V, D, H, **options)
    solver = nn.Solver(model, questions, answers, task)
    run = RunFolder(args, task or "data", recipe, data.test)
    notify(f"model: {type(model).__name__}, {model.count_params():,} parameters, in {run.path}")

    # Training: after each epoch, try a few questions, and save the model if it is the best so far
    def after_epoch(epoch: nn.Epoch) -> None:
        notify(solver.marked(data.valid[:4]))
        if epoch.is_best:
            run.save_model(solver)

    trainer = nn.Trainer(model, recipe.optimizer())
    trainer.fit(
        *solver.encode(recipe.one_epoch(data.train)),
        **recipe.fit_options() | run.checkpointing(trainer, solver),
        minutes=args.minutes,
        valid=solver.encode(data.valid),
        validate=lambda: solver.evaluate(data.valid),
        callbacks=[after_epoch],
    )

    # Results: the best epoch's weights, on questions that have had no say in anything
    loss = nn.eval_loss(model, *solver.encode(data.test))
    test = {**solver.evaluate(data.test), "loss": loss, "perplexity": perplexity(loss)}
    print(solver.marked(data.test[:10]))
    print(f"test: {format_scores(test)}")
    if args.attention and run.writes:
        plot_attention(run.path / "attention.png", [solver.attention(q) for q, _ in data.test[:3]])
    sizes = {name: len(part) for name, part in data._asdict().items()}
    run.save_results(trainer, solver, sizes, test)


if __name__ == "__main__":
    main()
