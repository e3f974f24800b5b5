"""The errors that a user can put right. The scripts show these as one message."""


class InputError(ValueError):
    """An array, file, question or option that cannot be used."""


class DeviceError(RuntimeError):
    """The GPU, or MPI, was asked for and does not work."""


class DivergedError(ArithmeticError):
    """Training has produced a loss that is not a finite number."""
