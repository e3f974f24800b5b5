"""Translate. There is one line of output for each argument, or for each line of standard input.

examples:
  python ch_translate/translate.py "Where is the train station?"
  python ch_translate/translate.py --n-best 3 "I miss you."
  python ch_translate/translate.py --attention dress.png "She bought a green dress."
  python ch_translate/translate.py --model runs/mine < english.txt
"""

import sys

import translation_data

import scratchnn as nn
from scratchnn.cli import options
from scratchnn.cli.lines import answer_lines, input_lines
from scratchnn.cli.script import new_parser, picture_name, script, start
from scratchnn.notices import notify

MAX_PLOTTED = 10  # sentences


@script
def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("lines", nargs="*", help="(default: standard input, or a prompt)")
    translation_data.add_search_options(parser)
    parser.add_argument(
        "--n-best", type=options.COUNT, default=1, metavar="N", help="tab-separated (default: 1)"
    )
    parser.add_argument(
        "--attention", type=picture_name, metavar="FILE.png", help="draw where the decoder looked"
    )
    parser.add_argument("--encoding", default="utf-8", help="of standard input (default: utf-8)")
    options.add_model_option(parser, "french")
    args = start(parser)
    translator = options.chosen_model(args, nn.Translator)
    search = {"beam": args.beam, "length_penalty": args.length_penalty}

    def translate(lines: list[str]) -> list[str]:
        found = translator.n_best(lines, args.n_best, **search)
        if args.attention:
            first = lines[: MAX_PLOTTED + 1]
            maps = [each for line in first for each in translator.attention(line, **search)]
            if maps:
                nn.plot_attention(
                    maps[:MAX_PLOTTED], ("source", "translation"), path=args.attention
                )
                notify(f"{args.attention} shows the first {len(maps[:MAX_PLOTTED])} sentence(s)")
        return ["\t".join(text for text, _ in best) for best in found]

    if args.lines or not sys.stdin.isatty():
        return answer_lines(
            args.lines or input_lines(args.encoding), translator.sentences, translate
        )
    notify("Type a sentence and press Enter. Ctrl-D or Ctrl-C ends.")
    while True:
        print("> ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            break
        try:
            print(*translate([line]))
        except nn.InputError as error:
            notify(f"error: {error}")


if __name__ == "__main__":
    main()
