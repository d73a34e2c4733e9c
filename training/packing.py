"""Packs tokenised requests into trees, which share their prefixes as Jet's do."""

import json
import math
import subprocess
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from training.mixture import Group
from training.tasks import Json

TREE_TOKENS = 1024
#: So many trees are filled at a time, which leaves few gaps and keeps the order nearly as it is.
_OPEN_TREES = 4

Tokens = tuple[int, ...]


@dataclass(frozen=True)
class Scored:
    """One question's tokens, as Jet would score them."""

    task: str
    prompt: Tokens
    candidates: list[Tokens]
    rule: str
    target: list[float]
    #: How many questions earlier in its group its anchor is, or 0.
    anchor: int = 0
    reverses_anchor: bool = False

    def reads(self) -> list[list[tuple[Tokens, int]]]:
        """Return each candidate's tokens that count, each with all the tokens before it."""
        reads = [[(self.prompt + it[:n], it[n]) for n in range(len(it))] for it in self.candidates]
        if self.rule != "constrained":
            return reads
        branches = Counter(before for before, _ in set(chain(*reads)))
        return [[(before, token) for before, token in it if branches[before] > 1] for it in reads]


def tokenised(groups: Sequence[Group], program: Path, model: Path) -> Iterator[list[Scored]]:
    """Have Jet's own code render and tokenise each group."""
    requests = [request for group in groups for request in group]
    lines = []
    for it in requests:
        questions = {str(number): asked.question for number, asked in enumerate(it.asked)}
        lines.append(
            json.dumps([it.template, it.scoring, {"state": it.state, "questions": questions}])
        )
    text = "\n".join(lines) + "\n"
    run = subprocess.run([program, model], input=text.encode(), stdout=subprocess.PIPE, check=True)
    answers = map(json.loads, run.stdout.splitlines())
    return (list(_scored(group, answers)) for group in groups)


def _scored(group: Group, answers: Iterator[Json]) -> Iterator[Scored]:
    prompts = [(it, asked, t) for it in group for asked in it.asked for t in asked.targets]
    owners = [id(asked) for _, asked, _ in prompts]
    found = [of for _ in group for of in next(answers)]
    for (request, asked, target), of in zip(prompts, found, strict=True):
        anchor = asked.anchor or asked
        yield Scored(
            request.task,
            tuple(of["prompt"]),
            list(map(tuple, of["candidates"])),
            of["rule"],
            target,
            owners.index(id(asked)) - owners.index(id(anchor)),
            asked.question != anchor.question,
        )


def _nodes(questions: Iterable[Scored]) -> set[Tokens]:
    """Return what must go through the model. A node of the tree is its path from the root."""
    nodes: set[Tokens] = set()
    for it in questions:
        for path in [it.prompt, *(before for before, _ in chain(*it.reads()))]:
            while path and path not in nodes:
                nodes.add(path)
                path = path[:-1]
    return nodes


def trees(groups: Iterator[list[Scored]]) -> Iterator[Json]:
    """Yield full trees. A group that fits none is left out."""
    filling: list[tuple[int, list[Scored]]] = []
    for group in groups:
        size = len(_nodes(group))
        if size > TREE_TOKENS:
            continue
        place = next((n for n, (used, _) in enumerate(filling) if used + size <= TREE_TOKENS), None)
        if place is None:
            filling.append((size, group))
        else:
            filling[place] = (filling[place][0] + size, filling[place][1] + group)
        if len(filling) > _OPEN_TREES:
            yield _tree(filling.pop(0)[1])
    yield from (_tree(questions) for _, questions in filling)


def _tree(questions: list[Scored]) -> Json:
    """The nodes in depth-first order, and each question's reads as `[node, token]`."""
    nodes = sorted(_nodes(questions))
    places = {node: place for place, node in enumerate(nodes)}
    return {
        "tokens": [node[-1] for node in nodes],
        "positions": [len(node) - 1 for node in nodes],
        "ends": [bisect(nodes, (*node, math.inf)) for node in nodes],
        "questions": [
            {
                "task": it.task,
                "rule": it.rule,
                "target": it.target,
                "anchor": it.anchor,
                "reverses_anchor": it.reverses_anchor,
                "reads": [[[places[node], token] for node, token in of] for of in it.reads()],
            }
            for it in questions
        ],
    }
