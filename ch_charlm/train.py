"""Train a language model: from the text so far, it learns to guess the next token.

examples:
  python ch_charlm/train.py --data my_book.txt --minutes 3
  python ch_charlm/train.py --data ptb --preset Rnnlm
  python ch_charlm/train.py --data my_poems.txt --init haiku
  python ch_charlm/train.py --data my_poems.txt --init hf:openai-community/gpt2
  python ch_charlm/train.py --data my_book.txt --arch transformer --minutes 3
  python ch_charlm/train.py --resume runs/charlm-20270102-120000
"""

from typing import Any

import text_data
import text_options
from text_recipes import Recipe

import scratchnn as nn
from scratchnn.cli.run_folder import RunFolder
from scratchnn.cli.script import new_parser, rarely, script, start
from scratchnn.notices import notify
from scratchnn.runs.progress import format_scores


def build(
    recipe: Recipe, corpus: text_data.Corpus, earlier: nn.Writer | None = None
) -> tuple[Any, nn.Optimizer]:
    V, D, H = len(corpus.tokenizer), recipe.wordvec_size, recipe.hidden_size
    options = recipe.model_options()
    if earlier:
        model = nn.with_vocabulary(earlier.model, V, **recipe.dropouts())
    elif recipe.arch == "transformer":
        model = nn.TransformerLM(V, H, heads=recipe.heads, context=recipe.time_size, **options)
    else:
        model = nn.Rnnlm(V, D, H, **options)
    if not earlier and recipe.optimizer != "SGD":  # the book's models start with a bias of zero
        model.params[-1][...] = corpus.log_shares()

    kinds = {"SOAP": nn.SOAP, "AdamW": nn.AdamW, "SGD": nn.SGD}
    return model, kinds[recipe.optimizer](**recipe.optimizer_options())


@script
def main() -> None:
    # Options
    parser = new_parser(__doc__)
    text_options.add_training_options(parser, "charlm train").add_argument(
        "--init",
        metavar="MODEL",
        help="go on from this model: a path, stories, prose, haiku, hf:NAME",
    )
    args = start(parser)

    # Data: one long row of token ids for each split
    earlier = text_data.starting_model(args)
    corpus = text_data.Corpus(args, earlier)
    recipe = text_data.choose_recipe(
        args, corpus, lambda tried: build(tried, corpus, earlier), earlier
    )

    # Model and optimizer
    (model, optimizer), earlier = build(recipe, corpus, earlier), None  # and free its memory
    writer = nn.Writer(model, corpus.tokenizer, corpus.poems, corpus.by_item, corpus.seen)
    run = RunFolder(args, "charlm", recipe, corpus.test)
    notify(
        f"model: {model.vocab_size:,} tokens, {model.count_params():,} parameters, in {run.path}"
    )

    def sample() -> str:
        if writer.by_item:
            return "\n".join(writer.items(8, length=80, temperature=0.8, seed=args.seed))
        length = 200 if corpus.tokenizer.level == "char" else 50
        return writer.generate(length=length, temperature=0.8, seed=args.seed).strip()

    # Training: show a sample now and then, and save the model whenever it is the best so far
    show_sample = rarely(lambda: notify("  │ " + sample().replace("\n", "\n  │ ")))
    trainer = nn.RnnlmTrainer(model, optimizer)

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
    text_data.report_copies(writer, text.split("\n") if writer.by_item else [text])
    print(f"\ntest: {format_scores(test)}")
    sizes = {name: len(ids) for name, ids in corpus.ids.items()}
    run.save_results(trainer, writer, sizes, test)


if __name__ == "__main__":
    main()
