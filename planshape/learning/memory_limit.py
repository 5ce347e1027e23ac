"""Notice when a run has made its process too large."""

import time

import psutil

SECONDS_BETWEEN_CHECKS = 0.02


class MemoryLimit:
    """A limit, in GB, on how much the process may grow from now on."""

    def __init__(self, gigabytes: float) -> None:
        self.complaint: str | None = None
        """Set, for good, once the limit has been passed."""
        self._gigabytes, self._process = gigabytes, psutil.Process()
        self._most_bytes = self._process.memory_info().rss + gigabytes * 1e9
        self._next_check = time.monotonic() + SECONDS_BETWEEN_CHECKS

    def is_passed(self) -> bool:
        if time.monotonic() > self._next_check:
            self._next_check = time.monotonic() + SECONDS_BETWEEN_CHECKS
            if self._process.memory_info().rss > self._most_bytes:
                self.complaint = f"it reached the memory limit of {self._gigabytes:g} GB"
        return self.complaint is not None
