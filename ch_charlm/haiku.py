"""Write haiku: three lines of 5, 7 and 5 syllables by the CMU Pronouncing Dictionary.

examples:
  python ch_charlm/haiku.py -n 3
  python ch_charlm/haiku.py --start "the old pond"
  python ch_charlm/haiku.py --about "first snow"
  python ch_charlm/haiku.py --free -n 5
"""

import text_options

import scratchnn as nn
from scratchnn.cli import options
from scratchnn.cli.script import new_parser, script, start
from scratchnn.decoding.haiku import PATTERN
from scratchnn.notices import notify
from scratchnn.pipelines.haiku import TEMPERATURE
from scratchnn.pretrained import HAIKU_ADAPTER
from scratchnn.text.poems import syllables_by_line


@script
def main() -> None:
    parser = new_parser(__doc__, fresh=True)
    parser.add_argument("-n", type=options.COUNT, default=1, help="how many (default: 1)")
    parser.add_argument("--start", default="", metavar="WORDS", help="how each poem begins")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--free", action="store_true", help="show the model with no rules")
    kind.add_argument(
        "--about",
        metavar="SUBJECT",
        help="write on a subject. This needs the extra hub, and downloads a model of 270 MB",
    )
    text_options.add_sampling_options(parser, TEMPERATURE)
    options.add_model_option(parser, "haiku")
    args = start(parser)

    if args.about is not None and args.model is None:
        notify("model: SmolLM2-135M-Instruct (a download of 270 MB, once) with the shipped adapter")
        args.model = HAIKU_ADAPTER
    writer = options.chosen_model(args, nn.Writer)
    if args.free:
        samples = writer.generate(args.start, 200, args.n, **text_options.sampling(args))
        poems = [sample.strip().partition("\n\n")[0] for sample in samples]
    else:
        poems = nn.haiku(
            writer, args.n, args.start, about=args.about, **text_options.sampling(args)
        )
    print("\n\n".join(poems), flush=True)

    in_form = sum(syllables_by_line(poem) == list(PATTERN) for poem in poems)
    notify(f"\n{in_form} of {len(poems)} poems are {'-'.join(map(str, PATTERN))}")
    if writer.poems:
        lines = "\n".join(poems).split("\n")
        copies = writer.poems.count_copies(lines)
        notify(
            f"{copies} of {len(lines)} lines ({copies / len(lines):.1%}) are in the training set"
        )
    else:
        notify("this model was not trained on poems, so copied lines cannot be counted")


if __name__ == "__main__":
    main()
