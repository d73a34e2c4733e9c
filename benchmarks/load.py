"""Load `jet serve` from 64 clients on loopback, with bad requests mixed in. Linux only.

Every good request has a state and an id of its own, and its answer is compared with `jet judge`'s.
A --model must be unquantised. The default is a tiny generated one, so that the load falls on the
server itself.
"""

import json
import random
import subprocess
import time
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from jet_client import weights

from .results import Json, Measured, Results
from .runner import Runner, Server, memory_mib
from .speed import texts
from .speed.timing import largest_gap
from .tables import Table

CLIENTS = 64
# Fewer places than clients, so that the queue overflows.
QUEUE = 48
REQUESTS_PER_CLIENT = 3
BAD_SHARE = 0.25
MOST_ATTEMPTS = 600
# Batching changes rounding. Another request's answer would be much further off.
TOLERANCE = 0.01
MOST_MEMORY_GROWTH = 0.05
QUESTIONS = texts.mixed_questions(2)
COUNTS = ["rightly_answered", "rightly_refused", "told_to_retry", "wrong", "server_errors"]


@dataclass(frozen=True)
class Case:
    body: str
    status: int
    encoding: str = "identity"
    answer: Json | None = None


IMAGE = {"source": {"type": "path", "path": "a.png"}}
BAD_CASES = [
    Case('{"state": "cut off', 422),
    Case(json.dumps({"questions": QUESTIONS}), 422),
    Case(json.dumps({"state": "x", "questions": {"q": {"type": "boolean"}}}), 422),
    Case(json.dumps({"questions": QUESTIONS, "images": [IMAGE]}), 422),
    Case(json.dumps({"state": "x", "questions": dict.fromkeys(range(1025), QUESTIONS["q0"])}), 413),
    Case("not compressed", 400, "zstd"),
]


def _verdict(case: Case, status: int, response: Json) -> str:
    if status != case.status:
        return "server_errors" if status >= 500 else "wrong"
    if case.answer is None:
        return "rightly_refused"
    same = all(response[field] == case.answer[field] for field in ("request_id", "usage"))
    ours, theirs = ([weights(a) for a in it["answers"].values()] for it in (response, case.answer))
    close = max(map(largest_gap, ours, theirs)) <= TOLERANCE
    return "rightly_answered" if same and close else "wrong"


def _client(server: Server, cases: Sequence[Case]) -> Counter[str]:
    """Send each case on one connection, again after each 429."""
    counts, connection = Counter[str](), server.connect()
    for case in cases:
        for _ in range(MOST_ATTEMPTS):
            reply = connection.post(case.body, case.encoding).getresponse()
            response = json.load(reply)
            if reply.status != 429:
                counts[_verdict(case, reply.status, response)] += 1
                break
            counts["told_to_retry"] += 1
            time.sleep(int(reply.headers["Retry-After"]))
        else:
            counts["wrong"] += 1
    connection.close()
    return counts


def arguments(parser: ArgumentParser) -> None:
    parser.set_defaults(model="", threads=1)
    parser.add_argument("--rounds", type=int, default=10, choices=range(4, 101), metavar="4..100")


def measure(args: Namespace, jet: Runner) -> Measured:
    if not jet.model:
        jet = jet.on(subprocess.check_output(jet.example("tiny-paths"), text=True).split("\n")[0])
    size, chance = CLIENTS * REQUESTS_PER_CLIENT, random.Random(2)
    states = texts.short_states(round(size * (1 - BAD_SHARE)))
    requests = [{"request_id": it, "state": it, "questions": QUESTIONS} for it in states]
    answers = jet.run("judge", "--input", jet.write("load", requests)).splitlines()
    pairs = zip(requests, answers, strict=True)
    good = [Case(json.dumps(request), 200, answer=json.loads(answer)) for request, answer in pairs]
    counts, memory = Counter[str](), []
    with jet.serving("--max-queue", QUEUE) as server, ThreadPoolExecutor(CLIENTS) as pool:
        for _ in range(args.rounds):
            cases = chance.sample(good + chance.choices(BAD_CASES, k=size - len(good)), size)
            shares = [cases[client::CLIENTS] for client in range(CLIENTS)]
            counts = sum(pool.map(_client, [server] * CLIENTS, shares), counts)
            memory.append(memory_mib(server.pid, "VmRSS"))
    yield {"model": args.model or "tiny"}, {it: counts[it] for it in COUNTS} | {"mib": memory}


def problems(results: Results) -> Iterator[str]:
    for it in results.load("load"):
        if it["wrong"] or it["server_errors"]:
            yield f"some requests went wrong: {it}"
        # Buffers grow to their working size in the first half.
        if it["mib"][-1] > max(it["mib"][: len(it["mib"]) // 2]) * (1 + MOST_MEMORY_GROWTH):
            yield f"memory keeps growing: {it['mib']}"


def tables(results: Results) -> dict[str, Table]:
    return {"load": results.load("load")}
