"""Times Jet as a program would use it: over its pipes, with the clock on this side of them."""

import json
import math
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from statistics import fmean, median

from jet_client import Request, RequestError, weights

from ..results import Json
from ..runner import Runner, memory_mib

#: An answer's `x_explain`, which has the tokens of its prompt and of its candidates.
Prompt = Json


@dataclass(frozen=True)
class Case:
    requests: Sequence[Request]
    #: For `Runner.under`.
    settings: str = ""
    #: How many of the first requests are answered before the clock starts.
    warm_up: int = 0
    includes_loading: bool = False
    #: Whether another process keeps a core busy meanwhile.
    has_rival: bool = False
    #: A suffix of the workload's model, such as `:q4_0`, or another model.
    model: str = ""
    #: Each peer that runs beside it, with the multiple of Jet's time that is the goal.
    peers: Mapping[str, float] = field(default_factory=dict)

    @property
    def has_images(self) -> bool:
        return "images" in self.requests[0]


@dataclass
class Sample:
    """One timed run."""

    seconds: float
    tokens: int
    peak_mib: float
    #: The probabilities for each question of each timed request.
    answers: list[dict[str, float]]
    #: Jet's --stats, and the most tokens in one question's prompt.
    stats: Json = field(default_factory=dict)


@contextmanager
def _busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def time_jet(jet: Runner, case: Case) -> Sample:
    """Start a fresh Jet, so that no run profits from the one before, and time the case once."""
    jet, file = jet.under(case.settings), jet.folder / "stats.json"
    launched = started = time.perf_counter()
    rival = _busy_process() if case.has_rival else nullcontext()
    with rival, jet.client("--stats", file, multimodal=case.has_images) as client:
        if not case.includes_loading:
            # The refusal of an empty request shows that Jet is ready, and costs no tokens.
            client.decide_batch([{}, *case.requests[: case.warm_up]])
            started = time.perf_counter()
        responses = client.decide_batch(case.requests[case.warm_up :])
        seconds, peak = time.perf_counter() - started, memory_mib(client.pid)
    stats = json.loads(file.read_bytes()) | {"longest": 0}
    if not case.includes_loading and started - launched < stats["load_seconds"]:
        raise RuntimeError("the clock started before Jet had loaded its model")
    answers: list[dict[str, float]] = []
    for it in responses:
        if isinstance(it, RequestError):
            raise it
        answers += map(weights, it["answers"].values())
        stats["longest"] = max(stats["longest"], it["usage"]["input_tokens"] // len(it["answers"]))
    return Sample(seconds, stats["tokens_evaluated"], peak, answers, stats)


def warm_up_tokens(jet: Runner, case: Case) -> int:
    """Count the tokens that Jet's statistics hold and the clock has not seen."""
    alone = replace(case, requests=case.requests[: case.warm_up], warm_up=0)
    return time_jet(jet, alone).tokens if case.warm_up else 0


def summarise(samples: Sequence[Sample], untimed_tokens: int = 0) -> Json:
    """Take the median time, and the most tokens and memory."""
    runs = [round(it.seconds, 4) for it in samples]
    tokens = max(it.tokens for it in samples) - untimed_tokens
    peak = max(it.peak_mib for it in samples)
    return {"seconds": median(runs), "runs": runs, "tokens": tokens, "peak_mib": peak}


def largest_difference(pairs: Iterable[tuple[float, float]]) -> float:
    """Return infinity for a NaN, which `max` would pass over."""
    differences = (abs(left - right) for left, right in pairs)
    return max((math.inf if math.isnan(one) else one for one in differences), default=0.0)


def largest_gap(ours: Mapping[str, float], theirs: Mapping[str, float]) -> float:
    return largest_difference((ours[key], theirs[key]) for key in ours)


def agreement(jet: Sample, peer: Sample) -> Json:
    """Compare a peer's answers with Jet's. One that gives only a winner has no gaps."""
    both = list(zip(jet.answers, peer.answers, strict=True))
    same = sum(max(a, key=a.__getitem__) == max(b, key=b.__getitem__) for a, b in both)
    found: Json = {"same_winner": same, "decisions": len(both)}
    if gaps := [largest_gap(a, b) for a, b in both if len(a) == len(b)]:
        found |= {"mean_gap": round(fmean(gaps), 4), "largest_gap": round(max(gaps), 4)}
    return found
