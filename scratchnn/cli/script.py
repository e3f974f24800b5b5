"""The frame around every script: common options, the device, MPI, and errors as one message."""

import argparse
import contextlib
import functools
import io
import math
import os
import runpy
import secrets
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from scratchnn.backend import describe_device, set_device
from scratchnn.backend.device import DEFAULT_MODE, MODES
from scratchnn.backend.processes import data_parallel
from scratchnn.cli.resuming import has_finished, resume_command, resumed_options
from scratchnn.errors import DeviceError, DivergedError, InputError, Interrupted
from scratchnn.notices import notify
from scratchnn.runs.clock import Clock

at_the_end = contextlib.ExitStack()  # what to let go of when the script ends


def script(main: Callable[[], None]) -> Callable[[], None]:
    """Decorates a script's `main`."""

    @functools.wraps(main)
    def run() -> None:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        try:
            with data_parallel(), np.errstate(all="ignore"):  # see check_finite
                _explain_mistakes(main)
        except DeviceError as error:
            sys.exit(f"error: {error}")

    return run


def _explain_mistakes(main: Callable[[], None]) -> None:
    try:
        with at_the_end:
            main()
        sys.stdout.flush()
    except (InputError, DeviceError, DivergedError) as error:
        sys.exit(f"error: {error}")
    except UnicodeDecodeError as error:
        sys.exit(f"error: the input is not {error.encoding} (at byte {error.start})")
    except MemoryError as error:
        sys.exit(f"error: out of memory: {error}")
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        sys.exit(
            f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}"
        )
    except Interrupted as stop:
        notify(f"stopped, and saved. To go on:\n  {resume_command(stop.checkpoint.parent)}")
        sys.exit(128 + stop.signal_number)
    except KeyboardInterrupt:
        notify("interrupted")
        sys.exit(130)


def beside(script_path: str, name: str) -> dict[str, Any]:
    """What another script of the same chapter defines. Each chapter has a train.py of its own."""
    return runpy.run_path(str(Path(script_path).with_name(name)))


def picture_name(text: str) -> str:
    """An option's type."""
    if not text.lower().endswith((".png", ".svg", ".pdf")):
        raise argparse.ArgumentTypeError("takes the name of the picture to write, such as a.png")
    return text


def rarely(action: Callable[[], None], seconds: float = 10) -> Callable[[], None]:
    """`action`, but skipped if it was last done less than `seconds` ago."""
    last = -math.inf

    def act() -> None:
        nonlocal last
        if time.perf_counter() - last >= seconds:
            action()
            last = time.perf_counter()

    return act


def number(kind: type, least: float, below: float = math.inf, *, above: bool = False) -> Any:
    """An option's type: a number from `least` (or just `above` it) and under `below`."""

    def parse(text: str) -> Any:
        value = kind(text)
        if not least <= value < below or (above and value == least):
            limit = f" and below {below}" if below < math.inf else ""
            raise argparse.ArgumentTypeError(
                f"must be {'above' if above else 'at least'} {least}{limit}"
            )
        return value

    parse.__name__ = kind.__name__  # for argparse's "invalid int value"
    return parse


def new_parser(description: str | None, *, fresh: bool = False) -> argparse.ArgumentParser:
    """With `fresh`, each run draws other random numbers."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--seed",
        type=number(int, 0, 2**32),
        default=None if fresh else 0,
        help="repeats an earlier run (default: a new one)" if fresh else "(default: 0)",
    )
    parser.add_argument(
        "--device",
        choices=["auto", "cpu", "gpu"],
        default="auto",
        help="auto takes a GPU if one works (default: %(default)s)",
    )
    parser.add_argument(
        "--mode",
        choices=MODES,
        default=DEFAULT_MODE,
        help=f"plain compiles nothing (default: {DEFAULT_MODE})",
    )
    return parser


def start(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Read the command line, choose the device and seed the random numbers."""
    args = parser.parse_args()
    if getattr(args, "resume", None):
        args = resumed_options(parser, args.resume)
        if has_finished(args):
            print(f"the run in {args.resume} has finished already, and is left as it is")
            sys.exit(0)
    if args.seed is None:
        args.seed = secrets.randbelow(1_000_000)
        notify(f"seed: {args.seed}; --seed repeats it")
    args.clock = Clock()
    set_device(args.device, mode=args.mode)
    notify(f"device: {describe_device()}")
    np.random.seed(args.seed)
    return args
