"""Programs that run while the steps go on."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path
from typing import Self

from .steps import Failure, Figures

_LINES_QUOTED = 12


class Job:
    """A shell command, with its messages in a file. Leaving its `with` block ends it."""

    def __init__(self, command: str, log: Path) -> None:
        self._log, self._started = log, time.monotonic()
        with log.open("wb") as file:
            self._shell = subprocess.Popen(
                ["sh", "-c", command],
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )

    def is_running(self) -> bool:
        return self._shell.poll() is None

    def wait(self) -> Figures:
        """Wait for it to succeed."""
        if status := self._shell.wait():
            lines = self._log.read_text(errors="replace").splitlines()[-_LINES_QUOTED:]
            raise Failure("\n".join([f"exit status {status}", *lines]))
        return {"ready_after_seconds": round(time.monotonic() - self._started)}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # Ninja's compilers have groups of their own, so it must get a signal that it can pass on.
        if self.is_running():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._shell.pid, signal.SIGTERM)
            self._shell.wait()
