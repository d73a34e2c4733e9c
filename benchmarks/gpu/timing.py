"""Times the speed benchmark's workloads on a device, beside the reference plan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchmarks.speed import texts
from benchmarks.speed.jet_runner import JetRunner
from benchmarks.speed.records import Sample
from benchmarks.speed.summary import summarise
from benchmarks.speed.workloads import Case, workloads
from jet_client import Request

from .answering import Device
from .comparing import largest_difference
from .scenarios import QUANTISED
from .steps import Failure, Figures

# Workloads and their models, in the order in which they matter if time runs short.
_TIMED = (
    ("default-questions", "dense"), ("default-questions", "experts"),
    ("default-file", "dense"), ("default-file", "experts"),
    ("prompt", "dense"), ("prompt", "experts"),
    ("thinking", "dense"), ("thinking", "experts"),
    ("list", "dense"), ("long", "dense"), ("image", "tiny-vision"),
)  # fmt: skip


@dataclass
class Timing:
    """One case on one model, and its runs so far."""

    workload: str
    model: str
    case: Case
    _runs: list[tuple[JetRunner, list[Sample]]] = field(default_factory=list)

    def run(self, device: Device, files: Mapping[str, Sequence[Path]]) -> Figures:
        """Time both plans once more, and return the medians."""
        self._runs = self._runs or [
            (
                JetRunner(case, str(device.jet), files[self.model], device.threads, device.backend),
                [],
            )
            for case in (self.case, self.case.with_flags("--execution", "reference"))
        ]
        for runner, samples in self._runs:
            samples.append(runner.time())
        batched, reference = (summarise(samples) for _, samples in self._runs)
        figures: dict[str, object] = {
            "seconds": round(batched["median_seconds"], 4),
            "reference_seconds": round(reference["median_seconds"], 4),
            "speed_up": round(reference["median_seconds"] / batched["median_seconds"], 1),
            "tokens": batched["tokens_evaluated"],
            "reference_tokens": reference["tokens_evaluated"],
            "runs": len(batched["seconds"]),
        }
        # Thoughts this long part ways, so their answers have no reason to agree.
        if "--thinking" not in self.case.flags:
            answers = zip(*(samples[-1]["weights"] for _, samples in self._runs), strict=True)
            gap = largest_difference(
                (one[key], other[key]) for one, other in answers for key in one
            )
            figures["weight_gap"] = float(f"{gap:.2g}")
            if gap > QUANTISED.weight:
                raise Failure(f"the plans' weights are over {QUANTISED.weight} apart", figures)
        return figures


def timings(shrink: int) -> list[Timing]:
    """Return Jet's first case of each workload."""
    known = workloads(shrink)
    # A GPU loads each kernel at its first use, so the warm-up needs a pass of full size.
    state = texts.long_state(512 // shrink, seed=0)
    warm_up: Request = {"state": state, "questions": texts.similar_questions(2)}

    def warmed(case: Case) -> Case:
        return replace(case, requests=[warm_up, *case.requests], warm_up=case.warm_up + 1)

    cases = [(name, model, known[name].cases[0]) for name, model in _TIMED]
    return [
        Timing(name, model, case if case.has_images else warmed(case))
        for name, model, case in cases
    ]
