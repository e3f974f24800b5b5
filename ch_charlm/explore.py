"""Write a web page that shows a model reading a text: its surprise, its guesses, and its units.

examples:
  python ch_charlm/explore.py
  python ch_charlm/explore.py --text 'She said, "Come in," and he came in.'
  python ch_charlm/explore.py --model haiku --out haiku.html
"""

from pathlib import Path

import scratchnn as nn
from scratchnn.cli import options
from scratchnn.cli.script import new_parser, script, start
from scratchnn.plots.figures import unused_path
from scratchnn.storage.atomic import write_atomically


@script
def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument(
        "--text", help="(default: a short story; with --model, a sample that it writes)"
    )
    parser.add_argument("--out", metavar="FILE.html", help="(default: a new explore.html)")
    options.add_model_option(parser, "prose")
    args = start(parser)
    path = Path(args.out) if args.out else unused_path("explore", ".html")
    if path.suffix.lower() not in (".html", ".htm"):
        parser.error("--out takes the name of the page to write, such as explore.html")

    writer = options.chosen_model(args, nn.Writer)
    text = args.text
    if text is None and args.model is None:  # model-written, with many quotations to follow
        text = Path(__file__).with_name("passage.txt").read_text("utf-8")
    elif text is None:
        text = writer.generate(length=900, temperature=0.7)
    write_atomically(path, nn.explore(writer, text).encode())
    print(path)


if __name__ == "__main__":
    main()
