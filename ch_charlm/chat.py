"""Talk with a chat model. Ctrl-C stops an answer, and Ctrl-D ends the conversation.

examples:
  python ch_charlm/chat.py
  python ch_charlm/chat.py --system "Answer in one sentence."
  echo "What is an LSTM?" | python ch_charlm/chat.py
"""

import contextlib
import sys

import text_options

import scratchnn as nn
from scratchnn.cli import options
from scratchnn.cli.lines import input_lines
from scratchnn.cli.script import new_parser, script, start
from scratchnn.notices import notify
from scratchnn.pipelines.chat import TEMPERATURE, TOP_P, USUAL_MODEL


def answer(chat: nn.Chat, text: str) -> None:
    for piece in chat.stream(text):
        print(piece, end="", flush=True)
    print(flush=True)


def converse(chat: nn.Chat) -> None:
    with contextlib.suppress(ImportError):  # it lets you edit a line, but Windows does not have it
        import readline  # noqa: F401
    notify("Type a message. Ctrl-C stops an answer, and Ctrl-D (on Windows, Ctrl-Z) ends the chat.")
    while True:
        try:
            if text := input("\n> ").strip():
                answer(chat, text)
        except nn.InputError as error:
            notify(f"error: {error}")
        except KeyboardInterrupt:
            print()
        except EOFError:
            print()
            return


@script
def main() -> None:
    parser = new_parser(__doc__, fresh=True)
    parser.set_defaults(device="cpu")
    parser.add_argument(
        "--model",
        default=USUAL_MODEL,
        help="hf:NAME, a published model's folder, or a run of train.py (default: %(default)s)",
    )
    parser.add_argument("--system", metavar="TEXT", help="instructions (default: the model's own)")
    parser.add_argument(
        "--length", type=options.COUNT, default=512, help="most tokens in an answer (default: 512)"
    )
    text_options.add_sampling_options(parser, TEMPERATURE, TOP_P)
    args = start(parser)

    piped = None if sys.stdin.isatty() else "\n".join(input_lines("utf-8")).strip()
    if piped == "":
        raise nn.InputError("there is no question on standard input")
    writer = options.open_model(args.model, nn.Writer)
    chat = nn.Chat(writer, args.system, length=args.length, **text_options.sampling(args))
    if piped:
        answer(chat, piped)
    else:
        converse(chat)


if __name__ == "__main__":
    main()
