"""Packs tokenised requests into trees, which share their prefixes as Jet's do."""

import json
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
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

    def read(self) -> list[list[int]]:
        """Return, for each candidate, the places of the tokens that count."""
        if self.rule != "constrained":
            return [list(range(len(it))) for it in self.candidates]
        following: defaultdict[Tokens, set[int]] = defaultdict(set)
        for tokens in self.candidates:
            for place, token in enumerate(tokens):
                following[tokens[:place]].add(token)
        return [
            [place for place in range(len(it)) if len(following[it[:place]]) > 1]
            for it in self.candidates
        ]

    def paths(self) -> list[Tokens]:
        """Return what must go through the model."""
        pairs = zip(self.candidates, self.read(), strict=True)
        return [self.prompt + tokens[: max(places, default=0)] for tokens, places in pairs]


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


def _shared(one: Tokens, other: Tokens) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(one), len(other)))


def _nodes(paths: list[Tokens]) -> int:
    paths = sorted(paths)
    return sum(len(it) - _shared(it, last) for last, it in zip([(), *paths], paths, strict=False))


def trees(groups: Iterator[list[Scored]]) -> Iterator[Json]:
    """Yield full trees. A group that fits none is left out."""
    filling: list[tuple[int, list[Scored]]] = []
    for group in groups:
        size = _nodes([path for scored in group for path in scored.paths()])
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
    tokens: list[int] = []
    positions: list[int] = []
    ends: list[int] = []
    nodes_of: dict[Tokens, list[int]] = {}
    last: Tokens = ()
    nodes: list[int] = []
    for path in sorted({path for scored in questions for path in scored.paths()}):
        shared = _shared(path, last)
        nodes = nodes[:shared] + list(range(len(tokens), len(tokens) + len(path) - shared))
        tokens += path[shared:]
        positions += range(shared, len(path))
        ends += [0] * (len(path) - shared)
        for node in nodes:
            ends[node] = len(tokens)
        nodes_of[path], last = nodes, path
    return {
        "tokens": tokens,
        "positions": positions,
        "ends": ends,
        "questions": [
            {
                "task": it.task,
                "rule": it.rule,
                "target": it.target,
                "anchor": it.anchor,
                "reverses_anchor": it.reverses_anchor,
                "reads": [
                    [[nodes_of[path][len(it.prompt) + at - 1], candidate[at]] for at in places]
                    for path, candidate, places in zip(
                        it.paths(), it.candidates, it.read(), strict=True
                    )
                ],
            }
            for it in questions
        ],
    }
