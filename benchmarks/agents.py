"""Measure the guide's two checks on answers, and what `jet ask --server` costs beyond its scoring.

A pair is a relevant and an irrelevant passage for one question of `relevance`. A third of the
questions are for tuning.
"""

import itertools
import json
import statistics
import subprocess
import time
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Iterator

from examples.guide.checks import better, grounded
from jet_client import choice

from .results import Json, Measured, Results
from .runner import Runner, Server
from .tables import Table, machines
from .tasks import splits
from .tasks.rows import Row, draw

_PAIRS_A_QUESTION = 8
_THRESHOLDS = ("0.5", "0.8")
_ASKS = 40
_MOST_ADDED_MS = 30
_PARTS = ("grounded", "pairs", "server")


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--split", choices=["tune", "report"], default="report")
    parser.add_argument("--parts", nargs="+", choices=_PARTS, default=_PARTS)


def pairs(rows: list[Row], split: str) -> list[tuple[str, str, str]]:
    """Return each pair's question, its relevant passage and its irrelevant one."""
    passages = defaultdict[str, tuple[list[str], list[str]]](lambda: ([], []))
    for row in rows:
        passages[row.state["question"]][row.label].append(row.state["passage"])
    found = []
    for question, (irrelevant, relevant) in passages.items():
        if (draw("split", question) < 1 / 3) == (split == "tune"):
            both = sorted(itertools.product(relevant, irrelevant), key=lambda it: draw("pair", it))
            found += [(question, *pair) for pair in both[:_PAIRS_A_QUESTION]]
    return found


def _grounded(args: Namespace, jet: Runner) -> Json:
    rows = splits("grounded", args.data)["report"][: args.limit]
    with jet.client(multimodal=False) as client:
        found = [(grounded(client, **row.state), row.label) for row in rows]

    def flagged(threshold: str, is_right: bool) -> float:
        return statistics.fmean(it < float(threshold) for it, label in found if label == is_right)

    shares = {
        it: {"invented": flagged(it, False), "right": flagged(it, True)} for it in _THRESHOLDS
    }
    return {"rows": len(rows), "flagged": shares}


def _pairs(args: Namespace, jet: Runner) -> Json:
    found = pairs(splits("relevance", args.data)["report"], args.split)[: args.limit]
    asked = {"q": choice("Which answers the question better?", ["first", "second"])}
    with jet.client(multimodal=False) as client:

        def alone(question: str, first: str, second: str) -> str:
            return better(client, question, first, second)

        def together(question: str, first: str, second: str) -> str:
            state = {"question": question, "first": first, "second": second}
            answer = client.decide({"state": state, "questions": asked})["answers"]["q"]
            assert answer["type"] == "choice"
            return state[answer["choice"]]

        right = {
            way.__name__: [
                (way(q, good, bad) == good, way(q, bad, good) == good) for q, good, bad in found
            ]
            for way in (alone, together)
        }
    ways = {
        name: {
            "relevant_first": statistics.fmean(first for first, _ in each),
            "relevant_second": statistics.fmean(second for _, second in each),
            "flipped": statistics.fmean(first != second for first, second in each),
        }
        for name, each in right.items()
    }
    return {"pairs": len(found), "questions": len({it[0] for it in found}), "ways": ways}


def _scoring_seconds(server: Server) -> float:
    connection = server.connect()
    connection.request("GET", "/health")
    return float(json.load(connection.getresponse())["scoring_seconds"])


def _server(args: Namespace, jet: Runner) -> Json:
    def seconds(command: list[str], number: int) -> float:
        words = ["Does this shell command delete anything?", f"--text=ls -l /srv/build-{number}"]
        started = time.perf_counter()
        done = subprocess.run([*command, *words], stdout=subprocess.DEVNULL)
        if done.returncode not in (0, 1):
            done.check_returncode()
        return time.perf_counter() - started

    whole, added = [], []
    with jet.serving() as server:
        for number in range(1 + (args.limit or _ASKS)):
            before = _scoring_seconds(server)
            whole.append(seconds([jet.binary, "ask", "--server", server.url], number))
            added.append(whole[-1] - (_scoring_seconds(server) - before))
    alone = [seconds(jet.command("ask"), number) for number in range(5)]
    # The first call warms the server.
    medians = {"alone": alone, "whole": whole[1:], "added": added[1:]}
    figures = {name: statistics.median(each) for name, each in medians.items()}
    return {name: round(1000 * it, 1) for name, it in (figures | {"worst": max(added[1:])}).items()}


def measure(args: Namespace, jet: Runner) -> Measured:
    for part in args.parts:
        key = {"model": jet.model, "part": part} | (
            {"split": args.split} if part == "pairs" else {}
        )
        yield key, {"grounded": _grounded, "pairs": _pairs, "server": _server}[part](args, jet)


def problems(results: Results) -> Iterator[str]:
    for it in results.load("agents", part="server"):
        if it["added"] > _MOST_ADDED_MS:
            yield f"a warm ask costs {it['added']} ms beyond its scoring, over {_MOST_ADDED_MS}"
    for it in results.load("agents", part="pairs"):
        if it["ways"]["alone"]["flipped"]:
            yield "the comparison depends on the order of the answers"


def tables(results: Results) -> dict[str, Table]:
    timed = results.load("agents", part="server")
    titles = {"alone": "each alone, as in the guide", "together": "both in one prompt"}
    return {
        "grounded": [
            {
                f"`{it['model']}`, {it['rows']} answers": f"flagged below {threshold}",
                "of the invented ones": shares["invented"],
                "of the right ones": shares["right"],
            }
            for it in results.load("agents", part="grounded")
            for threshold, shares in it["flagged"].items()
        ],
        "pairs": [
            {
                f"`{it['model']}`, {it['pairs']} pairs of {it['questions']} questions": titles[
                    name
                ],
                "right, relevant first": way["relevant_first"],
                "right, relevant second": way["relevant_second"],
                "order changes the winner": way["flipped"],
            }
            for it in results.load("agents", part="pairs", split="report")
            for name, way in it["ways"].items()
        ],
        "warm-ask": [
            {
                machines(timed): f"`{it['model']}`",
                "loading the model": round(it["alone"]),
                "with `--server`": round(it["whole"]),
                "of that, not scoring": round(it["added"]),
                "the same, at worst": round(it["worst"]),
            }
            for it in timed
        ],
    }
