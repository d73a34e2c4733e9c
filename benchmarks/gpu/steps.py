"""Runs steps in turn until a deadline, so that none can cost the others their results."""

import json
import os
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..results import Json, replace_file
from ..tables import Table, markdown

Figures = Mapping[str, object]
_LINES_QUOTED = 12


class Failure(Exception):
    """What a step found wrong, and what it had measured by then."""

    def __init__(self, reason: str, figures: Figures | None = None) -> None:
        super().__init__(reason)
        self.figures = figures or {}


def require_success(status: int, log: str, *more_lines: str) -> None:
    if status:
        lines = [f"exit status {status}", *log.splitlines()[-_LINES_QUOTED:], *more_lines]
        raise Failure("\n".join(lines))


class OutOfTime(KeyboardInterrupt):
    """As an interrupt, it passes the handlers of ordinary errors, and a client kills its Jet."""


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """Raise `OutOfTime` in the main thread, whatever it is waiting for."""

    def interrupt(*_: object) -> None:
        raise OutOfTime

    if seconds <= 0:
        raise OutOfTime
    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


@dataclass
class Step:
    """Something that passes by returning."""

    name: str
    action: Callable[[], Figures]
    needs: Sequence["Step"] = ()
    # A step that takes more seconds has hung.
    limit: float = 120
    is_wanted: bool = True
    outcome: Json = field(default_factory=lambda: {"status": "skipped", "reason": "not reached"})

    @property
    def passed(self) -> bool:
        return bool(self.outcome["status"] == "passed")

    def run(self, deadline: float) -> None:
        """A step that has passed before stays so if the deadline cuts it short."""
        started = time.monotonic()
        outcome = self._attempt(deadline - started)
        if not (outcome["status"] == "skipped" and self.passed):
            self.outcome = outcome | {"seconds": round(time.monotonic() - started, 2)}

    def _attempt(self, seconds_left: float) -> Json:
        if not self.is_wanted:
            return {"status": "skipped", "reason": "not chosen"}
        if missing := [it.name for it in self.needs if not it.passed]:
            return {"status": "skipped", "reason": f"needs {missing[0]}"}
        try:
            with _time_limit(min(self.limit, seconds_left)):
                return {"status": "passed", "figures": self.action()}
        except OutOfTime:
            if seconds_left < self.limit:
                return {"status": "skipped", "reason": "the deadline came"}
            return {"status": "failed", "reason": f"no result in {self.limit:g} s"}
        except Failure as failure:
            return {"status": "failed", "reason": str(failure), "figures": failure.figures}
        except Exception as error:
            return {"status": "failed", "reason": f"{type(error).__name__}: {error}"}

    def __str__(self) -> str:
        figures = ", ".join(f"{key} {it}" for key, it in self.outcome.get("figures", {}).items())
        return f"{self.outcome['status']}: {self.name}: {self.outcome.get('reason') or figures}"


class Job(subprocess.Popen[bytes]):
    """A program that runs while the steps go on. Leaving its `with` block ends it."""

    def __init__(self, command: Sequence[object], log: Path, **streams: Any) -> None:
        self._log, self._started = log, time.monotonic()
        with log.open("wb") as file:
            streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file, **streams}
            super().__init__(list(map(str, command)), start_new_session=True, **streams)

    def finish(self) -> Figures:
        require_success(self.wait(), self._log.read_text(errors="replace"))
        return {"ready_after_seconds": round(time.monotonic() - self._started)}

    def __exit__(self, *_: object) -> None:
        # Ninja's compilers have groups of their own, so it must get a signal that it can pass on.
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGTERM)
            self.wait()


def save(steps: Sequence[Step], setup: Figures, folder: Path) -> str:
    """Write `results.json`, and `summary.md` with a table for each verb. Return the totals."""
    results = {"setup": setup, "steps": {it.name: it.outcome for it in steps}}
    replace_file(folder / "results.json", json.dumps(results, indent=2) + "\n")
    tables: dict[str, Table] = {}
    for it in steps:
        row = {"step": it.name, "status": it.outcome["status"]}
        row |= {key: str(value) for key, value in it.outcome.get("figures", {}).items()}
        if reason := it.outcome.get("reason"):
            row["reason"] = reason.replace("\n", "<br>").replace("|", "\\|")
        tables.setdefault(it.name.split()[0], []).append(row)
    counts = Counter(it.outcome["status"] for it in steps)
    totals = ", ".join(f"{counts[it]} {it}" for it in ("passed", "failed", "skipped"))
    facts = "\n".join(f"- {key}: {value}" for key, value in setup.items())
    parts = [f"# Jet's GPU check: {totals}", facts, *map(markdown, tables.values())]
    replace_file(folder / "summary.md", "\n\n".join(parts) + "\n")
    return totals
