"""Write text with a language model: the prompt, and then one token after another.

examples:
  python ch_charlm/generate.py --start "Once upon a time"
  python ch_charlm/generate.py --start "the meaning of life is" --temperature 0.5 -n 3
  python ch_charlm/generate.py --model runs/ptb --start you --skip N '$'
"""

import text_data
import text_options

import scratchnn as nn
from scratchnn.cli import options
from scratchnn.cli.script import new_parser, number, script, start


@script
def main() -> None:
    parser = new_parser(__doc__, fresh=True)
    parser.add_argument("-n", type=options.COUNT, help="how many (default: 1; of a list, 10 items)")
    parser.add_argument("--start", default="", metavar="TEXT", help="the prompt (default: none)")
    parser.add_argument(
        "--length",
        type=number(int, 0),
        help="in new tokens (default: about 400 characters, to the end of a sentence)",
    )
    text_options.add_sampling_options(parser, temperature=0.75, top_p=0.9)
    parser.add_argument(
        "--skip",
        nargs="+",
        default=[],
        metavar="WORD",
        help=r"never write these words or tokens (\n is a line end), nor <unk>",
    )
    parser.add_argument(
        "--keep-going", action="store_true", help="do not stop at a model's end-of-text token"
    )
    options.add_model_option(parser, "stories")
    args = start(parser)

    writer = options.chosen_model(args, nn.Writer)
    skip = args.skip + (["\n", writer.tokenizer.line_end] if r"\n" in args.skip else [])
    length = 400 if writer.by_item and args.length is None else args.length
    sampling = {"length": length, "skip": skip, "stop_at_end": not args.keep_going}
    sampling |= text_options.sampling(args)
    if writer.by_item:
        samples = writer.items(args.n or 10, args.start, **sampling)
        print("\n".join(samples), flush=True)
    else:
        samples = []
        for stream in writer.streams(args.start, n=args.n or 1, **sampling):
            if samples:
                print("-" * 40)
            pieces = []
            for piece in stream:
                print(piece, end="", flush=not samples)  # by the end of the first, all are written
                pieces.append(piece)
            print(flush=True)
            samples.append("".join(pieces[1:]))  # without the prompt
    text_data.report_copies(writer, samples)


if __name__ == "__main__":
    main()
