"""From single runs to the figures of a workload."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean, median

from .peers import pairs
from .records import Agreement, CaseResult, Prompt, Sample, WorkloadResult

# Rounding moves weights by a few hundredths. More means that the two did different work.
_LARGEST_HONEST_GAP = 0.1


def unique_tokens(prompts: Iterable[Prompt]) -> int:
    """Count the nodes of the prompts' token tree. A candidate's last token is never evaluated."""
    nodes: dict[tuple[int, int], int] = {}

    def walk(node: int, tokens: Sequence[int]) -> int:
        for token in tokens:
            node = nodes.setdefault((node, token), len(nodes) + 1)
        return node

    for prompt in prompts:
        fork = walk(0, prompt["tokens"])
        for candidate in prompt["candidates"]:
            walk(fork, candidate["tokens"][:-1])
    return len(nodes)


def summarise(samples: Sequence[Sample]) -> CaseResult:
    """Take the median time, and the most tokens and memory."""
    seconds = [round(sample["seconds"], 4) for sample in samples]
    peaks = [sample["peak_mib"] for sample in samples if sample["peak_mib"] is not None]
    result: CaseResult = {
        "median_seconds": median(seconds),
        "seconds": seconds,
        "tokens_evaluated": max(sample["tokens_evaluated"] for sample in samples),
        "peak_mib": max(peaks, default=None),
    }
    if inside := [sample["model_seconds"] for sample in samples if "model_seconds" in sample]:
        result["median_model_seconds"] = round(median(inside), 4)
    if shares := [sample["kernel_share"] for sample in samples if "kernel_share" in sample]:
        result["kernel_share"] = round(min(shares), 4)
    return result


def agreement(jet: Sample, peer: Sample, *, compare_weights: bool) -> Agreement:
    """Compare a peer's answers with Jet's."""
    both = list(zip(jet["weights"], peer["weights"], strict=True))
    result: Agreement = {
        "same_winner": sum(_winner(ours) == _winner(theirs) for ours, theirs in both),
        "decisions": len(both),
    }
    if compare_weights:
        gaps = [max(abs(ours[key] - theirs[key]) for key in ours) for ours, theirs in both]
        result["mean_weight_gap"] = round(fmean(gaps), 4)
        result["largest_weight_gap"] = round(max(gaps), 4)
    return result


def differences(results: Mapping[str, WorkloadResult]) -> Iterator[str]:
    """Yield the signs that a peer did other work than Jet, which would void its ratio."""
    for name, result in results.items():
        cases = result["cases"]
        for jets, program, peers in pairs(cases):
            gap = cases[peers]["agreement"].get("mean_weight_gap", 0)
            if gap > _LARGEST_HONEST_GAP:
                yield f"in {name}, the weights of {peers} are on average {gap} from Jet's"
            ours, theirs = (cases[case]["tokens_evaluated"] for case in (jets, peers))
            # The other peers are handed Jet's tokens, but this one makes its own.
            if program == "released" and ours != theirs:
                yield f"in {name}, {peers} evaluated {theirs} tokens, and Jet {ours}"


def _winner(weights: dict[str, float]) -> str:
    return max(weights, key=weights.__getitem__)
