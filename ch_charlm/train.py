"""Train a language model: from the text so far, it learns to guess the next token.

examples:
  python ch_charlm/train.py --data my_book.txt --minutes 3
  python ch_charlm/train.py --data ptb --preset Rnnlm
  python ch_charlm/train.py --data my_poems.txt --init prose
  python ch_charlm/train.py --resume runs/charlm-20270102-120000
"""

import scratchnn as nn
from scratchnn.cli import language
from scratchnn.cli.run_folder import RunFolder
from scratchnn.cli.script import new_parser, rarely, script, start
from scratchnn.notices import notify
from scratchnn.runs.progress import format_scores


@script
def main() -> None:
    # Options
    parser = new_parser(__doc__)
    language.add_training_options(parser, "charlm train").add_argument(
        "--init", metavar="MODEL", help="go on from this model: a path, or prose or haiku"
    )
    args = start(parser)

    # Data: one long row of token ids for each split
    earlier = language.starting_model(args)
    corpus = language.Corpus(args, earlier)
    recipe = language.choose_recipe(args, corpus, earlier)

    # Model
    V, model = len(corpus.tokenizer), language.new_model(recipe, corpus, earlier)
    writer = nn.Writer(model, corpus.tokenizer, corpus.poems, corpus.by_item, corpus.seen)
    run = RunFolder(args, "charlm", recipe, corpus.test)
    notify(f"model: {V:,} tokens, {model.count_params():,} parameters, in {run.path}")

    def sample() -> str:
        if writer.by_item:
            return "\n".join(writer.items(8, length=80, temperature=0.8, seed=args.seed))
        length = 200 if corpus.tokenizer.level == "char" else 50
        return writer.generate(length=length, temperature=0.8, seed=args.seed).strip()

    # Training: show a sample now and then, and save the model whenever it is the best so far
    show_sample = rarely(lambda: notify("  │ " + sample().replace("\n", "\n  │ ")))
    trainer = nn.RnnlmTrainer(model, recipe.optimizer())

    def after_epoch(epoch: nn.Epoch) -> None:
        show_sample()
        recipe.adjust_rate(trainer.optimizer, epoch)
        if epoch.is_best:
            run.save_model(writer)

    trainer.fit(
        *corpus.shifted("train"),
        **recipe.fit_options() | run.checkpointing(trainer, writer, show_sample),
        minutes=args.minutes,
        valid=corpus.shifted("valid"),
        callbacks=[after_epoch],
    )

    # Results: the best epoch's weights, on text that has had no say in anything
    scores = writer.evaluate(corpus.test)
    test = {name: scores[name] for name in ("loss", "perplexity", "unknown")}
    print(text := sample(), flush=True)
    language.report_copies(writer, text.split("\n") if writer.by_item else [text])
    print(f"\ntest: {format_scores(test)}")
    sizes = {name: len(ids) for name, ids in corpus.ids.items()}
    run.save_results(trainer, writer, sizes, test)


if __name__ == "__main__":
    main()
