"""Ask a trained model questions. It prints one answer a line.

examples:
  python ch_arith/solve.py 57+5 999+999
  python ch_arith/solve.py --model runs/my-dates "Sep 27, 1994"
"""

import sys

import scratchnn as nn
from scratchnn.cli import options
from scratchnn.cli.lines import answer_lines, input_lines
from scratchnn.cli.script import new_parser, script, start


@script
def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("questions", nargs="*", help="(default: the lines of standard input)")
    options.add_model_option(parser, "addition")
    parser.add_argument("--encoding", default="utf-8", help="of standard input (default: utf-8)")
    parser.add_argument("--show-work", action="store_true", help="print the model's working too")
    args = start(parser)
    if not args.questions and sys.stdin.isatty():
        parser.error("give at least one question, such as 57+5")

    solver = options.chosen_model(args, nn.Solver)
    lines = args.questions or input_lines(args.encoding)
    answer_lines(lines, solver.check, lambda usable: solver.solve(usable, working=args.show_work))


if __name__ == "__main__":
    main()
