"""The client that programs hold."""

import json
import os
import threading
import weakref
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Self

from ._errors import ProcessError, RequestError
from ._methods import FrameMethods
from ._process import Process, Program, words
from ._values import plain
from ._wire import Request, Response


class Jet(FrameMethods):
    """A running `jet judge` or `jet judge-multimodal`, which threads may share.

    The model loads in the background. If it cannot, the first request raises `StartError`. Each
    call on a frame runs the program once more, with the same model and flags.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        multimodal: bool = False,
        windows: int | None = None,
        debias: bool = False,
        flags: Sequence[str] = (),
        binary: str | os.PathLike[str] | None = None,
    ) -> None:
        """Start Jet. `flags` are further command-line words, such as `["--threads", "2"]`.

        A state of more than `windows` tokens is judged in overlapping windows. `debias` removes the
        model's prior for each of a choice's options.
        """
        settings = ["--debias"] * debias + ([] if windows is None else ["--windows", str(windows)])
        program = Program.of(binary, model, [*settings, *words(flags)])
        self._program = replace(program, multimodal=multimodal)
        self._lock, self._is_closed = threading.Lock(), False
        self._process: Process | None = None
        self._running()
        self._is_in_use = False

    def _running(self) -> Process:
        with self._lock:
            if self._process is None:
                self._check_open()
                program = self._program
                command = "judge-multimodal" if program.multimodal else "judge"
                self._process = Process([program.binary, command, *program.flags])
                # A client dropped without `close` must not keep a model in memory.
                weakref.finalize(self, self._process.end_input)
            self._is_in_use = True
            return self._process

    def _program_for_frame(self) -> Program:
        with self._lock:
            self._check_open()
            # Until a request needs it, a second copy of the model would only take memory.
            if self._process is not None and not self._is_in_use:
                self._process.kill()
                self._process = None
        return self._program

    def _check_open(self) -> None:
        if self._is_closed:
            raise ProcessError("this client is closed")

    def _closing(self) -> Process | None:
        with self._lock:
            self._is_closed = True
            return self._process

    @property
    def pid(self) -> int:
        """The id of the process that answers requests."""
        return self._running().pid

    def submit(self, request: Request) -> Future[Response]:
        """Send a request without waiting. The future raises what `decide` would."""
        return self._running().send([_encode(request)])[0]

    def decide(self, request: Request, timeout: float | None = None) -> Response:
        """Answer a request, or raise `RequestError`. The client survives a `TimeoutError`."""
        return self.submit(request).result(timeout)

    def decide_batch(self, requests: Iterable[Request]) -> list[Response | RequestError]:
        """Answer requests in order. A refused one gives its error in place of a response."""
        futures = self._running().send([_encode(request) for request in requests])
        return [_outcome(future) for future in futures]

    def close(self) -> None:
        """Let Jet finish what was sent, and wait for it to exit."""
        try:
            if process := self._closing():
                process.close()
        except KeyboardInterrupt:
            self.kill()
            raise

    def kill(self) -> None:
        """End Jet now. Unanswered requests raise `ProcessError`."""
        if process := self._closing():
            process.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.close()
        else:
            self.kill()


def _encode(request: object) -> bytes:
    # Jet reads an array as several requests, whose answers would go to the wrong callers.
    if not isinstance(request, Mapping):
        raise TypeError(f"a request must be a dict, not {type(request).__name__}")
    return json.dumps(plain(request), separators=(",", ":")).encode() + b"\n"


def _outcome(future: Future[Response]) -> Response | RequestError:
    try:
        return future.result()
    except RequestError as error:
        return error
