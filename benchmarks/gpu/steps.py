"""Runs steps in turn until a deadline, so that none can cost the others their results."""

import json
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..results import Json, replace_file
from ..tables import markdown

Figures = Mapping[str, object]


class Failure(Exception):
    """What a step found wrong, and what it had measured by then."""

    def __init__(self, reason: str, figures: Figures | None = None) -> None:
        super().__init__(reason)
        self.figures = figures or {}


class OutOfTime(KeyboardInterrupt):
    """As an interrupt, it passes the handlers of ordinary errors, and a client kills its Jet."""


@dataclass(frozen=True)
class Step:
    """Something that passes by returning."""

    name: str
    action: Callable[[], Figures]
    # The names of the steps that must have passed.
    needs: Sequence[str] = ()
    # A step that takes longer has hung. With no limit, it may take until the deadline.
    limit: float = float("inf")
    is_wanted: bool = True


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


class Progress:
    """The outcome of every step, which is "skipped" until it has run."""

    def __init__(self, steps: Sequence[Step], seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        self.outcomes: dict[str, Json] = {
            step.name: {"status": "skipped", "reason": "not reached"} for step in steps
        }

    def passed(self, name: str) -> bool:
        return bool(self.outcomes[name]["status"] == "passed")

    def run(self, step: Step) -> None:
        """Run a step. One that has passed before stays so if the deadline cuts it short."""
        outcome = self._attempt(step)
        if not (outcome["status"] == "skipped" and self.passed(step.name)):
            self.outcomes[step.name] = outcome

    def _attempt(self, step: Step) -> Json:
        if not step.is_wanted:
            return {"status": "skipped", "reason": "not chosen"}
        if missing := [name for name in step.needs if not self.passed(name)]:
            return {"status": "skipped", "reason": f"needs {missing[0]}"}
        started, left = time.monotonic(), self._deadline - time.monotonic()
        outcome: Json
        try:
            with _time_limit(min(step.limit, left)):
                outcome = {"status": "passed", "figures": step.action()}
        except OutOfTime:
            if left < step.limit:
                outcome = {"status": "skipped", "reason": "the deadline came"}
            else:
                outcome = {"status": "failed", "reason": f"no result in {step.limit:g} s"}
        except Failure as failure:
            outcome = {"status": "failed", "reason": str(failure), "figures": failure.figures}
        except Exception as error:
            outcome = {"status": "failed", "reason": f"{type(error).__name__}: {error}"}
        outcome["seconds"] = round(time.monotonic() - started, 2)
        return outcome

    def describe(self, name: str) -> str:
        it = self.outcomes[name]
        figures = ", ".join(f"{key} {value}" for key, value in it.get("figures", {}).items())
        return f"{it['status']}: {name}: {it.get('reason') or figures}"

    def totals(self) -> str:
        counts = Counter(outcome["status"] for outcome in self.outcomes.values())
        return ", ".join(f"{counts[it]} {it}" for it in ("passed", "failed", "skipped"))

    def save(self, folder: Path, setup: Figures) -> None:
        """Write `results.json` and `summary.md`, with a table for each first word of the steps."""
        results = {"setup": setup, "steps": self.outcomes}
        replace_file(folder / "results.json", json.dumps(results, indent=2) + "\n")
        tables: dict[str, list[Json]] = {}
        for name, it in self.outcomes.items():
            figures = {key: str(value) for key, value in it.get("figures", {}).items()}
            row = {"step": name, "status": it["status"], **figures}
            reason = it.get("reason", "").replace("\n", "<br>").replace("|", "\\|")
            tables.setdefault(name.split()[0], []).append(
                row | {"reason": reason} if reason else row
            )
        facts = "\n".join(f"- {key}: {value}" for key, value in setup.items())
        parts = [f"# Jet's GPU check: {self.totals()}", facts, *map(markdown, tables.values())]
        replace_file(folder / "summary.md", "\n\n".join(parts) + "\n")
