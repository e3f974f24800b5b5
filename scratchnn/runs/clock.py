"""Counting the time that is spent working."""

import time

PATIENCE = 0.5  # seconds that may pass between two readings with no work done


class Clock:
    """It stands still while the process does: after Ctrl-Z, or in a laptop that is asleep."""

    def __init__(self, seconds: float = 0.0) -> None:
        self._seconds, self._wall, self._work = seconds, time.perf_counter(), time.process_time()

    def read(self) -> float:
        wall, work = time.perf_counter(), time.process_time()
        self._seconds += min(wall - self._wall, work - self._work + PATIENCE)
        self._wall, self._work = wall, work
        return self._seconds
