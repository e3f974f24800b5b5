"""The thread pool, which shares work among the cores.

A job is a few calls, repeated for some time steps, and cut into a grid of parts that need nothing
from one another. Each thread takes the next part that is left, the caller too. So no one waits for
a thread that is asleep, or that has lost its core to another program.
"""

import ctypes
import os
import sys
import threading
from typing import Any, NamedTuple

import numpy as np

from scratchnn.backend.cpu.assembler import Code, Variable, native
from scratchnn.backend.cpu.machine import this_machine
from scratchnn.backend.cpu.memory import DATA_FIELD, aligned
from scratchnn.backend.tracing import ITEM_SIZES, View

# A call gets its operands' addresses, its table, its rows and columns, scratch, and its first row.
ROUTINE = "ppiipi"
MAX_OPERANDS = 512
SCRATCH = 1 << 17  # each thread has this many floats of working memory
PATIENCE = 1500  # an idle helper thread looks for work this many times (1 or 2 ms), then sleeps

# The threads share an array of integers, the board. These are its indices. Numbers that different
# threads write are in different cache lines, so that the threads do not slow each other down.
BUSY, LEFT, JOB, ARRAYS, TIME, UNFINISHED, DO_PART, YIELD = 0, 8, 9, 10, 11, 16, 24, 25


class Operand(NamedTuple):
    view: View
    part_down: int = 0  # how far it moves from one part of the grid to the next
    part_across: int = 0


class Call(NamedTuple):
    function: int
    rows: tuple[int, int]  # the total, and the number in one part
    columns: tuple[int, int]
    operands: list[Operand]
    table: list[int]


class Job(NamedTuple):
    calls: list[Call]
    grid: tuple[int, int]
    steps: int = 1

    def encoded(self) -> list[int]:
        """Encode the job as integers for the machine code. Each record starts with its length."""
        words = [self.grid[0] * self.grid[1], self.grid[1], self.steps, len(self.calls)]
        for function, rows, columns, operands, table in self.calls:
            call = [function, *rows, *columns, len(operands)]
            for view, *moves in operands:
                distances = view.offset, *moves, view.step, view.flip
                call += view.array, *(ITEM_SIZES[view.element] * x for x in distances)  # in bytes
            words += [1 + len(call) + len(table), *call, *table]
        return [1 + len(words), *words]


@native("piipp")
def _do_part(code: Code, arguments: list[Any]) -> None:
    job, part, first_time, arrays, scratch = arguments
    i, j = part // job[2], part % job[2]
    with code.loop(job[3]) as step:
        t, next_call = first_time + step, Variable(job + 2 * 5)
        with code.loop(job[4]):
            call = next_call.get()
            next_call.set(call + 2 * call[0])
            with code.loop(call[6]) as k:
                x = call + 2 * (7 + 6 * k)
                offset = x[1] + i * x[2] + j * x[3] + t * x[4] + (t & 1) * x[5]
                array = code.load("ptr", arrays + 2 * x[0])
                data = code.load("ptr", array + DATA_FIELD // 4).pointing_to("byte")
                code.store(data + offset, scratch + 2 * k)
            rows, columns = (
                code.least(call[n + 1], call[n] - k * call[n + 1]) for n, k in ((2, i), (4, j))
            )
            table, rest = call + 2 * (7 + 6 * call[6]), scratch + 2 * MAX_OPERANDS
            code.call("void", call[1], scratch, table, rows, columns, rest, i * call[3])


def _read(code: Code, board: Any, place: int) -> Any:
    return code.emit("i64", f"load atomic i64, {board + 2 * place} acquire, align 8")


def _change(code: Code, how: str, board: Any, place: int, value: Any) -> Any:
    """Change a number on the board atomically, and return its old value."""
    return code.emit("i64", f"atomicrmw {how} {board + 2 * place}, {code.integer(value)} acq_rel")


def _take_parts(code: Code, board: Any, scratch: Any) -> None:
    with code.as_long_as(lambda: _read(code, board, LEFT) > 0):
        left = _change(code, "sub", board, LEFT, 1)
        with code.when(left > 0):  # the job cannot end before this part does, so it can be read
            job, arrays = (code.load("ptr", board + 2 * place) for place in (JOB, ARRAYS))
            code.call("void", board[DO_PART], job, job[1] - left, board[TIME], arrays, scratch)
            _change(code, "sub", board, UNFINISHED, 1)


def _wait(code: Code, board: Any, place: int, until_zero: bool) -> None:
    """Watch a number for a moment. If it does not change, offer the core to other threads."""
    looks = Variable(code.integer(0))

    def is_waiting() -> Any:
        return _read(code, board, place) > 0 if until_zero else _read(code, board, place) <= 0

    with code.as_long_as(lambda: is_waiting() & (looks.get() < 50)):
        looks.set(looks.get() + 1)
        if code.machine.triple.startswith("x86"):
            code.call("void", "llvm.x86.sse2.pause")
    with code.when(is_waiting()):
        code.call("void", board[YIELD])


@native("pppp")
def _run(code: Code, arguments: list[Any]) -> None:
    """`program` is a list of rounds. A round does its jobs in order, for some time steps."""
    program, arrays, board, scratch = arguments
    place = Variable(program + 2)
    with code.loop(program[0]):
        round_ = place.get()
        with code.loop(round_[0]) as t:
            place.set(round_ + 4)
            with code.loop(round_[1]):
                job, is_shared = place.get(), Variable(code.integer(0))
                place.set(job + 2 * job[0])
                with code.when(job[1] > 1):  # another caller may be using the helpers
                    is_shared.set(1 - _change(code, "xchg", board, BUSY, 1))
                with code.when(is_shared.get() == 0), code.loop(job[1]) as part:
                    code.call("void", board[DO_PART], job, part, t, arrays, scratch)
                with code.when(is_shared.get() == 1):
                    for where, value in (
                        (JOB, job),
                        (ARRAYS, arrays),
                        (TIME, t),
                        (UNFINISHED, job[1]),
                    ):
                        code.store(value, board + 2 * where)
                    _change(code, "xchg", board, LEFT, job[1])
                    _take_parts(code, board, scratch)
                    with code.as_long_as(lambda: _read(code, board, UNFINISHED) > 0):
                        _wait(code, board, UNFINISHED, until_zero=True)
                    _change(code, "xchg", board, BUSY, 0)


@native("pp")
def _help(code: Code, arguments: list[Any]) -> None:
    board, scratch = arguments
    idle = Variable(code.integer(0))
    with code.as_long_as(lambda: idle.get() < PATIENCE):
        idle.set(code.select(_read(code, board, LEFT) > 0, 0, idle.get() + 1))
        _take_parts(code, board, scratch)
        _wait(code, board, LEFT, until_zero=False)


def _new_board() -> np.ndarray:
    if sys.platform == "win32":
        give_way = ctypes.windll.kernel32.SwitchToThread
    else:
        give_way = ctypes.CDLL(None).sched_yield
    board = aligned((64,)).view(np.int64)
    board[...] = 0
    board[[DO_PART, YIELD]] = (
        _do_part(this_machine()),
        ctypes.cast(give_way, ctypes.c_void_p).value or 0,
    )
    return board


class Pool(threading.local):
    """Each calling thread has scratch memory of its own. They all share the helpers."""

    board, helpers, asleep = _new_board(), list[threading.Thread](), list[Any]()
    lock = threading.Lock()

    def __init__(self) -> None:
        self.scratch = aligned((2 * MAX_OPERANDS + SCRATCH,))
        self.addresses = self.board.ctypes.data, self.scratch.ctypes.data
        addresses = [ctypes.c_void_p] * 2
        self._run = ctypes.CFUNCTYPE(None, *[ctypes.c_char_p] * 2, *addresses)(_run(this_machine()))

    def run(self, program: bytes, arrays: bytes, helpers: int) -> None:
        """Run a program. ctypes releases the GIL during the call, so other Python threads go on."""
        if len(self.helpers) - len(self.asleep) < helpers:
            self._wake(helpers)
        self._run(program, arrays, *self.addresses)

    def _wake(self, helpers: int) -> None:
        with self.lock:  # only one caller at a time starts or wakes helpers
            while len(self.helpers) < helpers:
                routine = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
                work = routine(_help(this_machine()))
                helper = threading.Thread(target=self._serve, args=[work], daemon=True)
                helper.start()
                self.helpers.append(helper)
            while len(self.helpers) - len(self.asleep) < helpers:
                self.asleep.pop().release()

    def _serve(self, work: Any) -> None:
        bell = threading.Lock()
        while bell.acquire():
            work(*self.addresses)
            self.asleep.append(bell)

    @classmethod
    def forget_helpers(cls) -> None:
        cls.board[:DO_PART], cls.helpers, cls.asleep, cls.lock = 0, [], [], threading.Lock()


pool = Pool()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=Pool.forget_helpers)  # a fork copies no threads
