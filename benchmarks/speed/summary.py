"""From single runs to the figures of a workload."""

from collections.abc import Iterable, Sequence
from statistics import median

from .records import Agreement, CaseResult, Prompt, Sample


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
    return result


def agreement(jet: Sample, peer: Sample, *, compare_weights: bool) -> Agreement:
    """Compare a peer's answers with Jet's."""
    pairs = list(zip(jet["weights"], peer["weights"], strict=True))
    result: Agreement = {
        "same_winner": sum(_winner(ours) == _winner(theirs) for ours, theirs in pairs),
        "decisions": len(pairs),
    }
    if compare_weights:
        gaps = (abs(ours[key] - theirs[key]) for ours, theirs in pairs for key in ours)
        result["largest_weight_gap"] = round(max(gaps), 4)
    return result


def _winner(weights: dict[str, float]) -> str:
    return max(weights, key=weights.__getitem__)
