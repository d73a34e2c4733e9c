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
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import IO, Self

from ._errors import ProcessError, RequestError, StartError
from ._wire import Response

_COULD_NOT_START = 2
ORDINARY_EXITS = (0, 1)
_LOG_LINES_KEPT = 20
_LOG_WAIT_SECONDS = 2

_logger = logging.getLogger("jet_client")


def find_binary(binary: str | os.PathLike[str] | None = None) -> str:
    """Return the path of `binary`, or else of `JET_BIN`, this package's own, or `jet` on `PATH`."""
    wanted = os.fspath(binary or os.environ.get("JET_BIN") or _installed_binary() or "jet")
    found = shutil.which(wanted)
    if found is None:
        raise StartError(
            f"cannot find the program {wanted!r}: "
            "put jet on PATH, or set JET_BIN to the path of the executable"
        )
    return found


def _installed_binary() -> str | None:
    """A notebook's kernel seldom has its own environment on `PATH`."""
    package = Path(__file__).parent
    installed = metadata.distributions(name="jet-judge", path=[str(package.parent)])
    files = (file for found in installed for file in found.files or [])
    paths = [Path(file.locate()) for file in files if file.name in ("jet", "jet.exe")]
    # `pip install --target` moves it after its place is recorded.
    paths += [package.parent / "bin" / path.name for path in paths]
    return next((str(path.resolve()) for path in paths if path.is_file()), None)


@dataclass(frozen=True)
class Program:
    """The executable, and the flags that choose and set up its model."""

    binary: str
    flags: Sequence[str]
    multimodal: bool = False

    @classmethod
    def of(
        cls,
        binary: str | os.PathLike[str] | None,
        model: str | os.PathLike[str] | None,
        flags: Sequence[str],
    ) -> Self:
        chosen = [] if model is None else ["--model", os.fspath(model)]
        return cls(find_binary(binary), [*chosen, *words(flags)])


def words(flags: Sequence[str]) -> list[str]:
    if isinstance(flags, str):
        raise TypeError(f"flags must be a list of words, such as {flags.split()}")
    return list(map(str, flags))


def start(command: Sequence[str], stdin: int) -> subprocess.Popen[bytes]:
    pipe = subprocess.PIPE
    try:
        # In a session of its own, Jet outlives a Ctrl-C that the caller chooses to handle.
        # It still ends with the caller, because its pipes close.
        return subprocess.Popen(
            command, stdin=stdin, stdout=pipe, stderr=pipe, start_new_session=True
        )
    except OSError as error:
        raise StartError(f"cannot run {command[0]}: {error}") from error


def explain_exit(status: int, lines: Sequence[str]) -> ProcessError:
    log = "".join(f"\n{line}" for line in lines[-_LOG_LINES_KEPT:])
    if status == _COULD_NOT_START:
        return StartError(f"jet could not start:{log}")
    if status < 0:
        return ProcessError(f"jet was ended by signal {-status}{log}")
    return ProcessError(f"jet exited with status {status}{log}")


def _in_background(work: Callable[[IO[bytes]], None], pipe: IO[bytes] | None) -> threading.Thread:
    thread = threading.Thread(target=work, args=[pipe], daemon=True)
    thread.start()
    return thread


class Process:
    """Sends lines, and settles one future for each."""

    def __init__(self, command: Sequence[str]) -> None:
        self._child = start(command, subprocess.PIPE)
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
        reason = self._kill_reason
        failure = ProcessError(reason) if reason else explain_exit(status, list(self._log))
        with self._lock:
            self._refusal = self._refusal or failure
            outstanding = list(self._waiting)
            self._waiting.clear()
            if not (outstanding or self._kill_reason or status in ORDINARY_EXITS):
                self._unreported = failure
        for future in outstanding:
            future.set_exception(failure)
