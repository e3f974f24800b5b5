"""Data parallelism: several processes, started by `mpiexec`, that train one model together."""

import contextlib
import os
import sys
import time
import traceback
from collections.abc import Iterator
from typing import Any

import numpy as np
lazy from threadpoolctl import threadpool_info, threadpool_limits

from scratchnn.errors import DeviceError

SIZE_VARIABLES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE")  # set by MPICH's and Open MPI's mpiexec


class World:
    """The processes of this job. Outside `data_parallel` there is one."""

    def __init__(self) -> None:
        self.rank, self.size = 0, 1
        self.local_rank, self.local_size = 0, 1  # among the ranks on this machine
        self.communicator: Any = None

    def broadcast[Value](self, value: Value) -> Value:
        """Rank 0's value, on every rank."""
        return self.communicator.bcast(value) if self.size > 1 else value

    def gather[Value](self, value: Value) -> list[Value]:
        """Every rank's value, on every rank."""
        return self.communicator.allgather(value) if self.size > 1 else [value]

    def any(self, flag: bool) -> bool:
        return any(self.gather(flag))

    def sum(self, array: np.ndarray) -> np.ndarray:
        total = np.empty_like(array)
        self.communicator.Allreduce(array, total)
        return total


world = World()


@contextlib.contextmanager
def data_parallel() -> Iterator[World]:
    """Inside this block, Trainers share each batch out among the ranks of an `mpiexec` job.

    Only rank 0 prints, and a failure on any rank ends them all. Without `mpiexec` it does nothing.
    """
    if all(os.environ.get(name, "1") == "1" for name in SIZE_VARIABLES):
        yield world
        return
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        advice = f"pip install mpi4py {'impi-rt' if sys.platform == 'win32' else 'mpich'}"
        raise DeviceError(
            f"started by mpiexec, but MPI does not load ({error}): {advice}"
        ) from error

    everyone = MPI.COMM_WORLD
    if everyone.size == 1:
        raise DeviceError("this mpiexec belongs to another MPI than mpi4py's: use the matching one")
    machine = everyone.Split_type(MPI.COMM_TYPE_SHARED)
    world.rank, world.size, world.local_rank = everyone.rank, everyone.size, machine.rank
    world.communicator, world.local_size = everyone, machine.size
    allowed = min((pool["num_threads"] for pool in threadpool_info()), default=1)
    threads = max(1, min(allowed, (os.cpu_count() or 1) // machine.size))
    try:
        with contextlib.ExitStack() as stack:
            stack.enter_context(threadpool_limits(threads))
            if world.rank > 0:
                nowhere = stack.enter_context(open(os.devnull, "w", encoding="utf-8"))
                stack.enter_context(contextlib.redirect_stdout(nowhere))
                stack.enter_context(contextlib.redirect_stderr(nowhere))
            yield world
    except BaseException as error:
        if not (isinstance(error, SystemExit) and not error.code):
            _abort(error)
        raise
    finally:
        vars(world).update(vars(World()))


def _abort(error: BaseException) -> None:
    """The other ranks would wait for this one for ever, so end the whole job."""
    if world.rank > 0:
        time.sleep(1)  # if rank 0 has the same failure, it ends the job first: one message
    if not isinstance(error, SystemExit):
        traceback.print_exception(error)
    elif isinstance(error.code, str):
        print(error.code, file=sys.stderr)
    sys.stdout.flush()
    sys.stderr.flush()
    time.sleep(0.1)  # for mpiexec to pass the message on
    world.communicator.Abort(1)
    os._exit(1)  # MPICH's Abort can return before the job has ended
