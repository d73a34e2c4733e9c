"""Times the speed benchmark's workloads on a device, beside the reference plan."""

from collections.abc import Iterator
from dataclasses import replace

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


def cases(shrink: int) -> Iterator[tuple[str, str, Case]]:
    """Yield each workload's name, its model and Jet's usual case."""
    known = workloads(shrink)
    # A GPU loads each kernel at its first use, so the warm-up needs a pass of full size.
    first = {"state": texts.long_state(512 // shrink, 0), "questions": texts.similar_questions(2)}
    for name, model in _TIMED:
        case = known[name].cases[""]
        longer = replace(case, requests=[first, *case.requests], warm_up=case.warm_up + 1)
        yield name, model, case if case.has_images else longer


def rounds(checker: Checker, model: str, case: Case) -> Iterator[Figures]:
    """Time both plans once more for each item, which has the medians so far."""
    jet = checker.device.on(*checker.files[model])
    plans = [jet, jet.under("--execution reference")]
    untimed = [warm_up_tokens(plan, case) for plan in plans]
    runs: list[list[Sample]] = []
    while True:
        runs.append([time_jet(plan, case) for plan in plans])
        batched, reference = map(summarise, zip(*runs, strict=True), untimed)
        figures = {
            "seconds": round(batched["seconds"], 4),
            "reference_seconds": round(reference["seconds"], 4),
            "speed_up": round(reference["seconds"] / batched["seconds"], 1),
            "tokens": batched["tokens"],
            "reference_tokens": reference["tokens"],
            "runs": len(runs),
        }
        # Thoughts this long part ways, so their answers have no reason to agree.
        if "--thinking" not in case.settings:
            figures["probability_gap"] = gap = agreement(*runs[-1])["largest_gap"]
            if gap > QUANTISED.probability:
                raise Failure(f"the plans' answers are over {QUANTISED.probability} apart", figures)
        yield figures
