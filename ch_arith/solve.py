"""Ask a trained model questions. It prints one answer a line.

examples:
  python ch_arith/solve.py 57+5 999+999
  python ch_arith/solve.py --model runs/my-dates "Sep 27, 1994"
"""

import sys

import scratchnn as nn
from scratchnn import pretrained
from scratchnn.cli.script import new_parser, script, start
from scratchnn.training.progress import notify


@script
def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("questions", nargs="*", help="(default: the lines of standard input)")
    parser.add_argument(
        "--model", metavar="PATH", help="a model file or a run's folder (default: the shipped one)"
    )
    parser.add_argument("--show-work", action="store_true", help="print the model's working too")
    args = start(parser)
    if not args.questions and sys.stdin.isatty():
        parser.error("give at least one question, such as 57+5")

    if args.model is None:
        notify("model: the shipped addition model; --model chooses another")
    solver = nn.load(pretrained.ADDITION if args.model is None else args.model)
    if not isinstance(solver, nn.Solver):
        raise nn.InputError(f"{args.model} holds no vocabulary: use a model from train_seq2seq.py")

    lines = args.questions or sys.stdin.read().removeprefix("\ufeff").splitlines()
    answers = iter(solver.solve([line for line in lines if line.strip()], working=args.show_work))
    for line in lines:
        print(next(answers) if line.strip() else "")


if __name__ == "__main__":
    main()
