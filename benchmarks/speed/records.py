"""The shapes of what the benchmark's parts hand to each other, and of its result file."""

import json
import re
import sys
from pathlib import Path
from typing import NotRequired, TypedDict

from benchmarks.reporting import RESULTS

RESULTS_FILE = RESULTS / "speed.json"
FORMAT_VERSION = 1
MIB = 1 << 20


class Candidate(TypedDict):
    """One answer, as Jet renders and tokenises it."""

    key: str
    text: str
    tokens: list[int]


class Prompt(TypedDict):
    """One question about one state, as Jet renders and tokenises it."""

    tokens: list[int]
    candidates: list[Candidate]


class Sample(TypedDict):
    """One timed run. `weights` has an entry for each question of each timed request."""

    seconds: float
    tokens_evaluated: int
    peak_mib: float | None
    weights: list[dict[str, float]]
    model_seconds: NotRequired[float]
    kernel_share: NotRequired[float]
    # The cache has held at least so many tokens at once.
    cached_tokens: NotRequired[int]


class Agreement(TypedDict):
    """How a peer's answers compare with Jet's."""

    same_winner: int
    decisions: int
    mean_weight_gap: NotRequired[float]
    largest_weight_gap: NotRequired[float]


class Tuning(TypedDict):
    """A peer's fastest settings, and the seconds of a trial with each that was tried."""

    settings: dict[str, bool]
    trials: list[dict[str, float]]


class Peak(TypedDict):
    """The most 8-bit multiplies and adds that the benchmark's threads can do."""

    kernel: str
    operations_per_second: float


class CaseResult(TypedDict):
    """The repeats of one case."""

    median_seconds: float
    seconds: list[float]
    tokens_evaluated: int
    peak_mib: float | None
    median_model_seconds: NotRequired[float]
    kernel_share: NotRequired[float]
    agreement: NotRequired[Agreement]
    model: NotRequired[str]
    share_of_peak: NotRequired[float]
    # Of the cache, only one prompt's tokens are taken off, so this errs on the high side.
    mib_beyond_weights_and_cache: NotRequired[float]
    tuning: NotRequired[Tuning]


class Setup(TypedDict):
    """What a workload was measured with."""

    hardware: str
    model: str
    weights_mib: float
    threads: int
    jet: str
    peer: str
    peak: NotRequired[Peak]


class WorkloadResult(TypedDict):
    """One workload, all of it measured in one run."""

    title: str
    setup: Setup
    repeats: int
    cases: dict[str, CaseResult]
    unique_tokens: NotRequired[int]


def load(path: Path) -> dict[str, WorkloadResult]:
    """Read the workloads measured so far."""
    if not path.exists():
        return {}
    stored = json.loads(path.read_text())
    if stored.get("format_version") != FORMAT_VERSION:
        sys.exit(f"{path} is not in format {FORMAT_VERSION}: move it away and measure again")
    measured: dict[str, WorkloadResult] = stored["workloads"]
    return measured


def peak_mib(pid: int) -> float | None:
    """Return a live process's peak resident memory, where the system tells it."""
    # getrusage would count the memory of the parent that the process was forked from.
    status = Path(f"/proc/{pid}/status")
    found = re.search(r"VmHWM:\s*(\d+) kB", status.read_text()) if status.exists() else None
    return round(int(found[1]) / 1024, 1) if found else None
