"""Train a model to translate, from pairs of sentences.

examples:
  python ch_translate/train.py
  python ch_translate/train.py --data tatoeba --minutes 15
  python ch_translate/train.py --data tatoeba:jpn --swap --minutes 5
  python ch_translate/train.py --data my_pairs.tsv --init french
  python ch_translate/train.py --data my.en my.fr --arch repeat --cell gru --clean plain
  python ch_translate/train.py --data small_vocab --preset bigru --test-share 0.2
"""

from argparse import BooleanOptionalAction
from dataclasses import replace
from typing import Any

import translation_data
from translation_recipes import (
    ARCHITECTURES,
    BATCH_TOKENS,
    PRESETS,
    TRANSFORMER,
    Recipe,
    for_fine_tuning,
)

import scratchnn as nn
from scratchnn.cli import options
from scratchnn.cli.cells import cell_option
from scratchnn.cli.options import COUNT, POSITIVE, SHARE
from scratchnn.cli.resuming import as_it_began, saved_model
from scratchnn.cli.run_folder import RunFolder
from scratchnn.cli.script import new_parser, number, rarely, script, start
from scratchnn.models.growing import with_shared_vocabulary
from scratchnn.notices import notify
from scratchnn.pipelines.translation_scores import token_accuracies
from scratchnn.pipelines.translator import MAX_LENGTH
from scratchnn.runs.progress import format_scores
from scratchnn.text.sentences import CLEANINGS
from scratchnn.training.batches import ByLength
from scratchnn.training.evaluation import mean_loss, perplexity


def build(recipe: Recipe, languages: translation_data.Languages) -> tuple[nn.Model, nn.Optimizer]:
    """Each vocabulary has one token more than its tokenizer, to start and end a sentence."""
    V, D, H = len(languages.source) + 1, recipe.wordvec_size, recipe.hidden_size
    options: Any = recipe.model_options() | {"target_vocab_size": len(languages.target) + 1}
    model: nn.Model
    if languages.start:
        model = with_shared_vocabulary(languages.start.model, V, dropout_ratio=recipe.dropout)
    elif recipe.arch == "attention":
        model = nn.ResidualSeq2seq(V, H, H, **options)
    elif recipe.arch == "transformer":
        context = 3 * (recipe.max_length or MAX_LENGTH) + 21  # the room that a translation is given
        model = nn.TransformerSeq2seq(V, H, tie_weights=True, context=context, **options)
    elif recipe.arch == "repeat":
        width = languages.width(recipe)
        model = nn.RepeatSeq2seq(V, D, H, width, decoder_size=recipe.decoder_size, **options)
    else:
        kinds = {"peeky": nn.PeekySeq2seq, "seq2seq": nn.Seq2seq, "tagger": nn.Tagger}
        model = kinds[recipe.arch](V, D, H, **options)

    optimizer = {"SOAP": nn.SOAP, "Adam": nn.Adam}[recipe.optimizer]
    return model, optimizer(**recipe.optimizer_options())


@script
def main() -> None:
    # Options
    parser = new_parser(__doc__)
    group = translation_data.add_data_options(parser, "a synthetic phrasebook")
    text = {"level": ["subword", "word", "char"], "clean": list(CLEANINGS), "max_length": COUNT}
    options.add_recipe_options(group, Recipe(), text)
    group.add_argument("--max-vocab", type=COUNT, metavar="N", help="(default: 4,000; word 10,000)")
    group.add_argument(
        "--lexicon",
        action=BooleanOptionalAction,
        help="respell sources, and copy names and numbers (default: unless cleaned or fixed-width)",
    )
    group = parser.add_argument_group("model")
    group.add_argument("--init", metavar="MODEL", help="go on from this model: a path, or french")
    group.add_argument("--preset", type=str.lower, choices=list(PRESETS), help="a published set-up")
    group.add_argument("--one-hot", action="store_true", help="no embedding for the input")
    group.add_argument(
        "--bidirectional",
        action=BooleanOptionalAction,
        help="read both ways (default: attention does)",
    )
    kinds = {"arch": list(ARCHITECTURES), "cell": cell_option}
    sizes = dict.fromkeys(["layers", "wordvec_size", "hidden_size", "batch_tokens"], COUNT)
    rates = {"dropout": SHARE, "lr": POSITIVE, "weight_decay": number(float, 0)}
    options.add_recipe_options(group, Recipe(), kinds | sizes | rates)
    group.add_argument("--batch-size", type=COUNT, metavar="N", help="in pairs, not by length")
    options.add_run_options(parser, "translate train", "4 to 16; phrasebook 2; with --init, 6")
    args = start(parser)
    usual = TRANSFORMER if args.arch == "transformer" else Recipe()
    usual = usual if args.data else replace(usual, epochs=2)  # the phrasebook is easy
    if earlier := translation_data.starting_model(args):
        usual = for_fine_tuning(earlier)
    recipe = options.with_options(PRESETS.get(args.preset, usual), args)
    if recipe.has_one_embedding and (args.one_hot or args.wordvec_size):
        parser.error("this model's embedding is as wide as --hidden-size: see --arch")
    recipe = replace(recipe, wordvec_size=None) if args.one_hot else recipe
    recipe = replace(recipe, batch_size=args.batch_size) if args.batch_tokens else recipe

    # Data: pairs of strings, and the tokenizers that turn them into ids
    data, style = translation_data.load_splits(args, recipe.clean)
    languages = translation_data.Languages(
        data.train, style, recipe, args.max_vocab, earlier, saved_model(args)
    )
    recipe = (
        as_it_began(recipe, args)
        if args.resume
        else languages.fitted(recipe, data.train, args.minutes, build)
    )

    # Model and optimizer
    model, optimizer = build(recipe, languages)
    translator = languages.translator(model, recipe)
    train = translator.encode(data.train, args.seed)
    valid, test = translator.encode(data.valid), translator.encode(data.test)
    run = RunFolder(args, "translate", recipe, data.test)
    notify(f"model: {type(model).__name__}, {model.count_params():,} parameters, in {run.path}")

    # Training: show translations now and then, and save the model whenever it is the best so far
    show_examples = rarely(lambda: notify(translation_data.examples(translator, data.valid, 2)))

    def after_epoch(epoch: nn.Epoch) -> None:
        show_examples()
        if epoch.is_best:
            run.save_model(translator)

    trainer = nn.Trainer(model, optimizer)
    trainer.fit(
        *train,
        **recipe.fit_options() | run.checkpointing(trainer, translator, show_examples),
        minutes=args.minutes,
        valid=valid,
        validate=lambda: {"bleu": nn.eval_translation(translator, data.valid, beam=1)["bleu"]},
        callbacks=[after_epoch],
    )

    # Results: the best epoch's weights, on sentences that have had no say in anything
    scores = nn.eval_translation(translator, data.test)
    del scores["sentences"]
    if recipe.is_fixed_width:
        scores |= token_accuracies(translator, data.test)
    scores["loss"] = mean_loss(model, ByLength(*test, BATCH_TOKENS, shuffle=False))
    scores["perplexity"] = perplexity(scores["loss"])
    scores["unknown"] = translation_data.count_unknown(translator, data.test)
    print(f"{translation_data.examples(translator, data.test, 5)}\ntest: {format_scores(scores)}")
    counts = {name: len(part) for name, part in data._asdict().items()}
    run.save_results(trainer, translator, counts, scores)


if __name__ == "__main__":
    main()
