"""Score a translator against references. It prints JSON: bleu, chrf, exact_match, sentences.

A source that comes several times is translated once, and scored against all its targets.

examples:
  python ch_translate/evaluate.py --data my_test.tsv
  python ch_translate/evaluate.py --data test.en test.fr --model runs/mine --beam 1
"""

import json

import translation_data

import scratchnn as nn
from scratchnn.cli import options
from scratchnn.cli.script import new_parser, script, start
from scratchnn.datasets.pairs import PairReader
from scratchnn.notices import notify


@script
def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument(
        "--data", nargs="+", required=True, metavar="FILE", help=translation_data.DATA_HELP
    )
    translation_data.add_reading_options(parser)
    translation_data.add_search_options(parser)
    options.add_model_option(parser, "french")
    args = start(parser)

    translator = options.chosen_model(args, nn.Translator)
    roles = PairReader(args.encoding, args.columns, args.swap, translator.clean).read(
        args.data, "test"
    )
    if "test" in roles:
        notify("scoring the test split")
    else:
        notify("scoring every pair: any that the model was trained on will flatter it")
    pairs = roles.get("test") or roles["train"]
    search = {"beam": args.beam, "length_penalty": args.length_penalty}
    print(json.dumps(nn.eval_translation(translator, pairs, notices=True, **search)))


if __name__ == "__main__":
    main()
