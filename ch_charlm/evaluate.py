"""Score a text with a language model. It prints JSON: the loss in nats per token, the perplexity,
and how many tokens were scored and how many were unknown to the model.

examples:
  python ch_charlm/evaluate.py --data my_book.txt
  python ch_charlm/evaluate.py --data gutenberg:16 --model runs/mine
"""

import json

import text_options

import scratchnn as nn
from scratchnn.cli import options
from scratchnn.cli.script import new_parser, script, start
from scratchnn.datasets.corpus import joined, read_corpus
from scratchnn.datasets.roles import by_role
from scratchnn.notices import notify


@script
def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument(
        "--data", nargs="+", required=True, metavar="FILE", help=text_options.DATA_HELP
    )
    text_options.add_reading_options(parser)
    options.add_model_option(parser, "prose")
    args = start(parser)

    writer = options.chosen_model(args, nn.Writer)
    documents = read_corpus(args.data, args.encoding, args.raw, args.columns)
    if test := by_role(documents, "test").get("test"):
        notify("scoring the test split")
    print(json.dumps(writer.evaluate(joined(test or documents))))


if __name__ == "__main__":
    main()
