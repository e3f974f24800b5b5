"""The errors that a user can put right. The scripts show these as one message."""

from pathlib import Path


class InputError(ValueError):
    """An array, file, question or option that cannot be used."""


class DeviceError(RuntimeError):
    """The GPU, or MPI, was asked for and does not work."""


class DivergedError(ArithmeticError):
    """Training has produced a loss that is not a finite number."""


class Interrupted(KeyboardInterrupt):
    """Training was stopped by a signal, and has written its checkpoint."""

    def __init__(self, signal_number: int, checkpoint: Path) -> None:
        super().__init__(signal_number, checkpoint)
        self.signal_number, self.checkpoint = signal_number, checkpoint
