"""Train a sequence-to-sequence model to answer questions, one character at a time.

examples:
  python ch_arith/train_seq2seq.py --reverse --peeky
  python ch_arith/train_seq2seq.py --task addsub --repeat --cell rnn
  python ch_arith/train_seq2seq.py --task date --attention
  python ch_arith/train_seq2seq.py --task date --transformer
  python ch_arith/train_seq2seq.py --data my_questions.txt
"""

from typing import Any

import arith_data

import scratchnn as nn
from scratchnn.cli.cells import find_cell
from scratchnn.cli.run_folder import RunFolder
from scratchnn.cli.script import new_parser, script, start
from scratchnn.notices import notify
from scratchnn.runs.progress import format_scores
from scratchnn.training.evaluation import perplexity

HEADS = 4


@script
def main() -> None:
    # Options
    parser = new_parser(__doc__)
    group = parser.add_argument_group(
        "model", "By default the plain one; for --data and --show-work, reversed and peeky."
    )
    group.add_argument("--reverse", action="store_true", help="read the question backwards")
    kind = group.add_mutually_exclusive_group()
    kind.add_argument("--plain", action="store_true", help="show the decoder h at its first step")
    kind.add_argument("--peeky", action="store_true", help="show the decoder h at every step")
    kind.add_argument("--attention", action="store_true", help="let it look back at the question")
    kind.add_argument("--repeat", action="store_true", help="one-hot input and a repeated vector")
    kind.add_argument("--transformer", action="store_true", help="attention, and no recurrence")
    arith_data.add_training_options(parser, "arith train")
    args = start(parser)
    chosen = [args.reverse, args.plain, args.peeky, args.attention, args.repeat, args.transformer]
    if (args.show_work or (args.data and not args.preset)) and not any(chosen) and not args.resume:
        args.reverse = args.peeky = True
    if args.repeat and args.wordvec_size:
        parser.error("--repeat reads one-hot vectors, so it has no --wordvec-size")

    # Data: strings, and the formats that turn them into rows of character ids
    task, data, recipe = arith_data.prepare(args)
    questions, answers = arith_data.formats(
        data, task, recipe, reverse=args.reverse, start=not args.repeat
    )

    # Model and optimizer
    V, D, H = len(questions.characters), recipe.wordvec_size, recipe.hidden_size
    options: dict[str, Any] = {
        "cell": find_cell(args.cell),
        "num_layers": recipe.layers,
        "layer_norm": recipe.layer_norm,
        "embedding_scale": recipe.embedding_scale,
    }
    model: nn.Model
    if args.repeat:
        model = nn.RepeatSeq2seq(V, None, H, answers.width, **options)
    elif args.transformer:
        context = max(questions.width, answers.width) + 1
        model = nn.TransformerSeq2seq(V, H, heads=HEADS, context=context, **options)
    elif args.attention:
        model = nn.AttentionSeq2seq(V, D, H, **options)
    elif args.peeky:
        model = nn.PeekySeq2seq(V, D, H, **options)
    else:
        model = nn.Seq2seq(V, D, H, **options)
    kinds = {"Adam": nn.Adam, "AdamW": nn.AdamW, "SOAP": nn.SOAP}
    optimizer = kinds[recipe.optimizer](**recipe.optimizer_options())
    solver = nn.Solver(model, questions, answers, task)
    run = RunFolder(args, task or "data", recipe, data.test)
    notify(f"model: {type(model).__name__}, {model.count_params():,} parameters, in {run.path}")

    # Training: after each epoch, try a few questions, and save the model if it is the best so far
    def after_epoch(epoch: nn.Epoch) -> None:
        notify(solver.marked(data.valid[:4]))
        if epoch.is_best:
            run.save_model(solver)

    trainer = nn.Trainer(model, optimizer)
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
    if task in ("sqrt", "sqrt-work"):
        arith_data.report_by_length(solver, data)
    print(f"test: {format_scores(test)}")
    arith_data.compare_with_guessing(data, test["exact_match"])
    if args.attention and run.writes:
        maps = [solver.attention(question) for question, _ in data.test[:3]]
        nn.plot_attention(maps, path=run.path / "attention.png")
    if args.transformer and run.writes:
        maps = [solver.attention(data.test[0][0], head) for head in range(HEADS)]
        titles = [f"head {head + 1}" for head in range(HEADS)]
        nn.plot_attention(maps, titles=titles, path=run.path / "attention.png")
    sizes = {name: len(part) for name, part in data._asdict().items()}
    run.save_results(trainer, solver, sizes, test)


if __name__ == "__main__":
    main()
