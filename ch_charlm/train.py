"""Train a language model: from the text so far, it learns to guess the next token.

examples:
  python ch_charlm/train.py --data my_book.txt --minutes 3
  python ch_charlm/train.py --data ptb --preset Rnnlm
  python ch_charlm/train.py --data my_poems.txt --init haiku
  python ch_charlm/train.py --data my_poems.txt --init hf:openai-community/gpt2
  python ch_charlm/train.py --data chats.jsonl --init hf:HuggingFaceTB/SmolLM2-135M-Instruct --lora
  python ch_charlm/train.py --data my_book.txt --arch llama --minutes 3
  python ch_charlm/train.py --resume runs/charlm-20270102-120000
"""

from typing import Any

import text_chats
import text_data
import text_options
from text_recipes import Recipe, has_adapters

import scratchnn as nn
from scratchnn.cli import options
from scratchnn.cli.run_folder import RunFolder
from scratchnn.cli.script import new_parser, rarely, script, start
from scratchnn.notices import notify
from scratchnn.runs.progress import format_scores
from scratchnn.text.formats import is_a_chat


def build(
    recipe: Recipe, corpus: text_data.Corpus, earlier: nn.Writer | None = None
) -> tuple[Any, nn.Optimizer]:
    V, D, H = len(corpus.tokenizer), recipe.wordvec_size, recipe.hidden_size
    if earlier and has_adapters(earlier):
        model: Any = earlier.model
    elif earlier:
        model = nn.with_vocabulary(earlier.model, V, **recipe.dropouts())
    elif recipe.arch == "recurrent":
        model = nn.Rnnlm(V, D, H, **recipe.model_options())
    else:
        model = nn.TransformerLM(V, H, **recipe.transformer_options())
    if not earlier and recipe.optimizer != "SGD":  # the book's models start with a bias of zero
        model.params[-1][...] = corpus.log_shares()
    return model, recipe.new_optimizer()


@script
def main() -> None:
    # Options
    parser = new_parser(__doc__)
    group = text_options.add_training_options(parser, "charlm train")
    group.add_argument(
        "--init",
        metavar="MODEL",
        help="go on from this model: a path, stories, prose, haiku, hf:NAME",
    )
    group.add_argument(
        "--lora",
        nargs="?",
        const=8,
        type=options.COUNT,
        metavar="RANK",
        help="with a published model as --init, train only small adapters (default rank: 8)",
    )
    args = start(parser)

    # Data: one long row of token ids for each split
    documents, earlier = text_data.open_data(args), text_data.starting_model(args)
    if earlier and not args.raw and any(map(is_a_chat, documents)):
        return text_chats.train_on_conversations(args, documents, earlier)
    corpus = text_data.Corpus(args, documents, earlier)
    del documents  # free their memory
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
