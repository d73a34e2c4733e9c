"""Times the speed benchmark's workloads on a device, beside the reference plan."""

from dataclasses import dataclass, field, replace

from ..speed import texts
from ..speed.timing import Case, Sample, agreement, summarise, time_jet, warm_up_tokens
from ..speed.workloads import workloads
from .answering import Checker
from .scenarios import QUANTISED
from .steps import Failure, Figures

# Workloads and their models, in the order in which they matter if time runs short.
_ON_BOTH = ("granite-questions", "granite-file", "prompt", "thinking")
_TIMED = [(workload, model) for workload in _ON_BOTH for model in ("dense", "experts")]
_TIMED += [("list", "dense"), ("long", "dense"), ("image", "tiny-vision")]


@dataclass
class Timing:
    """One case on one model, and its runs so far."""

    workload: str
    model: str
    case: Case
    # For each plan, the tokens of its warm-up and its samples.
    _runs: list[tuple[int, list[Sample]]] = field(default_factory=list)

    def run(self, checker: Checker) -> Figures:
        """Time both plans once more, and return the medians."""
        jet = checker.device.on(*checker.files[self.model])
        plans = [jet, jet.under("--execution reference")]
        self._runs = self._runs or [(warm_up_tokens(it, self.case), []) for it in plans]
        for plan, (_, samples) in zip(plans, self._runs, strict=True):
            samples.append(time_jet(plan, self.case))
        batched, reference = (summarise(samples, untimed) for untimed, samples in self._runs)
        figures = {
            "seconds": round(batched["seconds"], 4),
            "reference_seconds": round(reference["seconds"], 4),
            "speed_up": round(reference["seconds"] / batched["seconds"], 1),
            "tokens": batched["tokens"],
            "reference_tokens": reference["tokens"],
            "runs": len(batched["runs"]),
        }
        # Thoughts this long part ways, so their answers have no reason to agree.
        if "--thinking" not in self.case.settings:
            gap = agreement(*(samples[-1] for _, samples in self._runs))["largest_gap"]
            figures["probability_gap"] = gap
            if gap > QUANTISED.probability:
                raise Failure(f"the plans' answers are over {QUANTISED.probability} apart", figures)
        return figures


def timings(shrink: int) -> list[Timing]:
    """Return Jet's usual case of each workload."""
    known = workloads(shrink)
    # A GPU loads each kernel at its first use, so the warm-up needs a pass of full size.
    first = {"state": texts.long_state(512 // shrink, 0), "questions": texts.similar_questions(2)}

    def warmed(case: Case) -> Case:
        longer = replace(case, requests=[first, *case.requests], warm_up=case.warm_up + 1)
        return case if case.has_images else longer

    return [Timing(name, model, warmed(known[name].cases[""])) for name, model in _TIMED]
