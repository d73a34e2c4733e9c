"""Jet's scoring rules over a tree, and the loss and figures that follow from them."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from training.granite import Granite
from training.tasks import Json

#: The coefficient of the right answer's own log-probability. The softmax sees only differences,
#: and would leave the model unable to spell any answer.
_SPELLING = 0.05
_BINS = 10


def _log_softmax(values: Tensor, groups: Tensor, count: int) -> Tensor:
    """Within each group."""
    top = values.new_zeros(count).scatter_reduce(
        0, groups, values.detach(), "amax", include_self=False
    )
    shifted = values - top[groups]
    return shifted - values.new_zeros(count).index_add(0, groups, shifted.exp()).log()[groups]


class Batch:
    """A tree as tensors."""

    def __init__(self, tree: Json, device: torch.device) -> None:
        rows: dict[int, int] = {}
        # A read's number by its fork, node and token. Fork 0 holds those that are not renormalised.
        reads: dict[tuple[int, int, int], int] = {}
        forks: dict[tuple[int, int], int] = {}
        terms: list[tuple[int, int, float]] = []
        candidates: list[tuple[int, float, float, int]] = []
        starts: list[int] = []
        self.questions = tree["questions"]
        for number, question in enumerate(self.questions):
            rule = question["rule"]
            starts.append(len(candidates))
            start, size = starts[number - question["anchor"]], len(question["target"])
            anchors = range(start, start + size)[:: -1 if question["reverses_anchor"] else 1]
            for pairs, share, anchor in zip(
                question["reads"], question["target"], anchors, strict=True
            ):
                for node, token in pairs:
                    row = rows.setdefault(node, len(rows))
                    fork = (
                        forks.setdefault((number, row), len(forks) + 1)
                        if rule == "constrained"
                        else 0
                    )
                    read = reads.setdefault((fork, row, token), len(reads))
                    terms.append((read, len(candidates), 1 / len(pairs) if rule == "mean" else 1.0))
                # Probability spread over a long list would keep Jet from pruning it.
                smoothed = 0.1 if rule == "constrained" else 1.0
                candidates.append((number, share, smoothed / size, anchor))

        def columns(table: Sequence[Sequence[float]]) -> list[Tensor]:
            return [torch.tensor(column).to(device) for column in zip(*table, strict=True)]

        parts = [tree[name] for name in ("tokens", "positions", "ends")]
        self.inputs = [torch.tensor(it).to(device) for it in [*parts, list(rows)]]
        self.fork, self.row, self.token = columns(list(reads))
        self.read, self.candidate, self.share_of_read = columns(terms)
        self.question, self.target, self.uniform, self.anchor = columns(candidates)
        self.forks = len(forks) + 1

    def scores(self, model: Granite) -> tuple[Tensor, Tensor]:
        """Return each candidate's score, and the logarithm of its probability."""
        read = model(*self.inputs)[self.row, self.token]
        read = torch.where(self.fork > 0, _log_softmax(read, self.fork, self.forks), read)
        terms = read[self.read] * self.share_of_read
        scores = terms.new_zeros(len(self.target)).index_add(0, self.candidate, terms)
        return scores, _log_softmax(scores, self.question, len(self.questions))

    def loss(self, model: Granite, smoothing: float) -> Tensor:
        """Return the cross-entropy of the probabilities, as a mean over the questions.

        A question with an anchor is held to the model's probabilities for that, and not to its
        label. Its gradient is then the effect of the order or negation alone, with no label noise.
        """
        scores, logprobs = self.scores(model)
        target = (1 - smoothing) * self.target + smoothing * self.uniform
        is_own_anchor = self.anchor == torch.arange(len(target), device=target.device)
        target = torch.where(is_own_anchor, target, logprobs.detach().exp()[self.anchor])
        total = target @ logprobs + _SPELLING * self.target.to(scores) @ scores
        return -total / len(self.questions)


@torch.no_grad()
def evaluate(model: Granite, batches: Sequence[Batch]) -> dict[str, dict[str, float]]:
    """Return each task's figures. One label in doubt counts as its share of a right answer."""
    found: defaultdict[str, list[tuple[float, float, float]]] = defaultdict(list)
    for batch in batches:
        logprobs = iter(batch.scores(model)[1].tolist())
        for question in batch.questions:
            pairs = [(next(logprobs), share) for share in question["target"]]
            logprob, share = max(pairs)
            loss = -sum(a * b for a, b in pairs)
            found[question["task"]].append((torch.e**logprob, share, loss))
    figures = {}
    for task, rows in sorted(found.items()):
        top, right, loss = torch.tensor(rows).T
        bins = (top * _BINS).long().clamp(max=_BINS - 1)
        gaps = torch.zeros(_BINS).index_add(0, bins, top - right)
        figures[task] = {
            "accuracy": float(right.mean()),
            "probability": float(top.mean()),
            "log_loss": float(loss.mean()),
            "calibration_error": float(gaps.abs().sum() / len(rows)),
            "sure": float((top >= 0.9).float().mean()),
            "right_when_sure": float(right[top >= 0.9].mean()),
        }
    return figures
