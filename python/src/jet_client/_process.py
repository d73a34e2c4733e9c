"""One `jet` process and its three pipes.

Each pipe has a thread of its own, so none can fill up while the caller waits on another.
Jet answers in input order, so the oldest waiting future always owns the next line.
"""

import contextlib
import json
import logging
import os
import queue
import shutil
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import IO

from ._errors import ProcessError, RequestError, StartError
from ._wire import Response

_COULD_NOT_START = 2
_ORDINARY_EXITS = (0, 1)
_LOG_LINES_KEPT = 20
_LOG_WAIT_SECONDS = 2

_logger = logging.getLogger("jet_client")


def find_binary(binary: str | os.PathLike[str] | None = None) -> str:
    """Return the path of `binary`, or else of `JET_BIN`, or else of `jet` on `PATH`."""
    wanted = os.fspath(binary or os.environ.get("JET_BIN") or "jet")
    found = shutil.which(wanted)
    if found is None:
        raise StartError(
            f"cannot find the program {wanted!r}: "
            "put jet on PATH, or set JET_BIN to the path of the executable"
        )
    return found


def _in_background(work: Callable[[IO[bytes]], None], pipe: IO[bytes] | None) -> threading.Thread:
    thread = threading.Thread(target=work, args=[pipe], daemon=True)
    thread.start()
    return thread


class Process:
    """Sends lines, and settles one future for each."""

    def __init__(self, command: Sequence[str]) -> None:
        try:
            # In a session of its own, Jet outlives a Ctrl-C that the caller chooses to handle.
            # It still ends with the caller, because its stdin closes.
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            raise StartError(f"cannot run {command[0]}: {error}") from error
        self.pid = self._child.pid
        self._lock = threading.Lock()
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._waiting: deque[Future[Response]] = deque()
        self._log: deque[str] = deque(maxlen=_LOG_LINES_KEPT)
        self._refusal: ProcessError | None = None
        self._kill_reason: str | None = None
        self._unreported: ProcessError | None = None
        self._log_reader = _in_background(self._read_log, self._child.stderr)
        self._reader = _in_background(self._read, self._child.stdout)
        _in_background(self._write, self._child.stdin)

    def send(self, lines: Sequence[bytes]) -> list[Future[Response]]:
        """Queue whole lines without blocking. They go in one write, so Jet can batch them."""
        futures = [Future[Response]() for _ in lines]
        for future in futures:
            # A line cannot be taken back, so its future cannot be cancelled.
            future.set_running_or_notify_cancel()
        data = b"".join(lines)
        with self._lock:
            if self._refusal is not None:
                self._unreported = None
                raise type(self._refusal)(*self._refusal.args)
            self._waiting.extend(futures)
            self._outbox.put(data)
        return futures

    def end_input(self) -> None:
        """Close Jet's stdin after the queued lines."""
        self._outbox.put(None)

    def close(self) -> None:
        """Wait for the outstanding answers and the exit. Raise a failure nobody has seen yet."""
        with self._lock:
            self._refusal = self._refusal or ProcessError("this client is closed")
        self.end_input()
        self._reader.join()
        failure, self._unreported = self._unreported, None
        if failure is not None:
            raise failure

    def kill(self) -> None:
        """End the process now, failing the outstanding futures."""
        self._kill_because("this client was killed")
        self._reader.join()

    def _kill_because(self, reason: str) -> None:
        self._kill_reason = self._kill_reason or reason
        self._child.kill()

    def _write(self, stdin: IO[bytes]) -> None:
        # A broken pipe means that Jet has gone, and the reader reports why.
        with contextlib.suppress(OSError), stdin:
            while (data := self._outbox.get()) is not None:
                stdin.write(data)
                stdin.flush()

    def _read_log(self, stderr: IO[bytes]) -> None:
        with stderr:
            for line in stderr:
                text = line.decode(errors="replace").rstrip()
                self._log.append(text)
                _logger.info("%s", text)

    def _read(self, stdout: IO[bytes]) -> None:
        with stdout:
            for line in stdout:
                if not line.endswith(b"\n"):
                    break  # Cut off by Jet's death, which the exit status explains.
                if not self._settle_oldest(line):
                    self._kill_because(f"jet wrote {line[:200]!r}, which answers no request")
                    break
        self._fail_outstanding()

    def _settle_oldest(self, line: bytes) -> bool:
        """Return whether the line answers a request."""
        try:
            parsed = json.loads(line)
        except ValueError:
            return False
        match parsed:
            case {"error": {"code": str(code), "message": str(message)}} if self._waiting:
                error = RequestError(code, message, parsed.get("request_id"))
                self._waiting.popleft().set_exception(error)
            case {"answers": dict()} if self._waiting:
                self._waiting.popleft().set_result(parsed)
            case _:
                return False
        return True

    def _fail_outstanding(self) -> None:
        self.end_input()
        status = self._child.wait()
        self._log_reader.join(_LOG_WAIT_SECONDS)
        failure = self._explain_exit(status)
        with self._lock:
            self._refusal = self._refusal or failure
            outstanding = list(self._waiting)
            self._waiting.clear()
            if not (outstanding or self._kill_reason or status in _ORDINARY_EXITS):
                self._unreported = failure
        for future in outstanding:
            future.set_exception(failure)

    def _explain_exit(self, status: int) -> ProcessError:
        if self._kill_reason is not None:
            return ProcessError(self._kill_reason)
        log = "".join(f"\n{line}" for line in list(self._log))
        if status == _COULD_NOT_START:
            return StartError(f"jet could not start:{log}")
        if status < 0:
            return ProcessError(f"jet was ended by signal {-status}{log}")
        return ProcessError(f"jet exited with status {status}{log}")
