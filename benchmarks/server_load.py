"""Load `jet serve` from 64 clients on loopback, with bad requests mixed in.

Every good request has a state and an id of its own, and its answer is compared with `jet judge`'s.
Prints counts and the server's memory, and fails on a wrong answer or a leak. Linux only.
"""

import argparse
import http.client
import json
import random
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.reporting import ROOT, hardware
from benchmarks.serving import Server, running_server

CLIENTS = 64
# Fewer places than clients, so that the queue overflows.
QUEUE = 48
REQUESTS_PER_CLIENT = 3
BAD_SHARE = 0.25
MOST_ATTEMPTS = 600
# Batching changes rounding. Another request's answer would be much further off.
TOLERANCE = 0.01
MOST_MEMORY_GROWTH = 0.05

SUBJECTS = ["Checkout", "My invoice", "The app", "Your support", "The parcel", "Search", "Login"]
CLAIMS = ["is down", "is wonderful", "is late", "costs too much", "works again", "looks wrong"]
QUESTIONS = {
    "happy": {"type": "noul", "instructions": "Is the writer happy?"},
    "team": {
        "type": "choice",
        "instructions": "Who takes it?",
        "criteria": {"a": "ops", "b": "sales"},
    },
}


@dataclass(frozen=True)
class Case:
    body: bytes
    status: int
    encoding: str = "identity"
    answer: dict[str, Any] | None = None


def encoded(**request: object) -> bytes:
    return json.dumps(request).encode()


BAD_CASES = [
    Case(b'{"state": "cut off', 422),
    Case(encoded(questions=QUESTIONS), 422),
    Case(encoded(state="x", questions={"q": {"type": "boolean"}}), 422),
    Case(encoded(questions=QUESTIONS, images=[{"source": {"type": "path", "path": "a.png"}}]), 422),
    Case(encoded(state="x", questions=dict.fromkeys(range(1025), QUESTIONS["happy"])), 413),
    Case(b"not compressed", 400, "zstd"),
]


def good_cases(jet: str, flags: Sequence[str], count: int) -> list[Case]:
    chance = random.Random(1)
    states = [f"{chance.choice(SUBJECTS)} {chance.choice(CLAIMS)} (#{n})" for n in range(count)]
    bodies = [encoded(request_id=state, state=state, questions=QUESTIONS) for state in states]
    judged = subprocess.run(
        [jet, "judge", *flags], input=b"\n".join(bodies), stdout=subprocess.PIPE, check=True
    )
    answers = map(json.loads, judged.stdout.splitlines())
    return [Case(body, 200, answer=answer) for body, answer in zip(bodies, answers, strict=True)]


def weights(response: dict[str, Any]) -> list[float]:
    answers = response["answers"]
    return [answers["happy"]["noul"], answers["team"]["probabilities"]["a"]]


def verdict(case: Case, status: int, response: dict[str, Any]) -> str:
    if status >= 500:
        return "server_errors"
    if status != case.status:
        return "wrong"
    if case.answer is None:
        return "rightly_refused"
    same = all(response[field] == case.answer[field] for field in ("request_id", "usage"))
    pairs = zip(weights(response), weights(case.answer), strict=True)
    close = all(abs(ours - theirs) <= TOLERANCE for ours, theirs in pairs)
    return "rightly_answered" if same and close else "wrong"


def run_client(server: Server, cases: Sequence[Case]) -> Counter[str]:
    """Send each case on one connection, again after each 429."""
    counts: Counter[str] = Counter()
    connection = http.client.HTTPConnection(server.address, timeout=600)
    for case in cases:
        for _ in range(MOST_ATTEMPTS):
            headers = {"Content-Type": "application/json", "Content-Encoding": case.encoding}
            connection.request("POST", "/v1/systemone", case.body, headers)
            reply = connection.getresponse()
            response = json.load(reply)
            if reply.status != 429:
                counts[verdict(case, reply.status, response)] += 1
                break
            counts["told_to_retry"] += 1
            time.sleep(int(reply.headers["Retry-After"]))
        else:
            counts["wrong"] += 1
    connection.close()
    return counts


def resident_mib(server: Server) -> float:
    status = Path(f"/proc/{server.pid}/status").read_text()
    return round(int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024, 1)


def measure(jet: str, flags: Sequence[str], rounds: int) -> dict[str, Any]:
    size = CLIENTS * REQUESTS_PER_CLIENT
    good = good_cases(jet, flags, round(size * (1 - BAD_SHARE)))
    chance = random.Random(2)
    names = ["rightly_answered", "rightly_refused", "told_to_retry", "wrong", "server_errors"]
    counts = Counter(dict.fromkeys(names, 0))
    memory = []
    with running_server(jet, [*flags, "--max-queue", str(QUEUE)]) as server:
        for _ in range(rounds):
            cases = good + chance.choices(BAD_CASES, k=size - len(good))
            chance.shuffle(cases)
            with ThreadPoolExecutor(CLIENTS) as pool:
                shares = [cases[client::CLIENTS] for client in range(CLIENTS)]
                for client_counts in pool.map(lambda share: run_client(server, share), shares):
                    counts.update(client_counts)
            memory.append(resident_mib(server))
        connection = http.client.HTTPConnection(server.address)
        connection.request("GET", "/health")
        batches = json.load(connection.getresponse())["requests"]["batches"]
        connection.close()
    return {
        "format_version": 1,
        "hardware": hardware(),
        "model": (good[0].answer or {})["model"],
        "clients": CLIENTS,
        "max_queue": QUEUE,
        "requests": size * rounds,
        "counts": dict(counts),
        "batches": batches,
        "resident_mib_after_each_round": memory,
    }


def tiny_model(jet: str) -> str:
    """Scoring costs next to nothing with it, so the load falls on the server itself."""
    printer = Path(jet).parent / "examples/tiny-paths"
    if not printer.exists():
        sys.exit(f"{printer} does not exist; `scripts/jet --version` builds it")
    return subprocess.check_output([printer], text=True).splitlines()[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jet", default=str(ROOT / "target/release/jet"))
    parser.add_argument("--model", help="an unquantised model; by default a tiny generated one")
    parser.add_argument("--threads", default="1")
    parser.add_argument("--rounds", type=int, default=10, choices=range(4, 101), metavar="4..100")
    args = parser.parse_args()
    flags = ["--model", args.model or tiny_model(args.jet), "--threads", args.threads]
    results = measure(args.jet, flags, args.rounds)
    print(json.dumps(results, indent=2))

    if results["counts"]["wrong"] or results["counts"]["server_errors"]:
        sys.exit(f"some requests went wrong: {results['counts']}")
    # Buffers grow to their working size in the first half.
    memory = results["resident_mib_after_each_round"]
    if memory[-1] > max(memory[: len(memory) // 2]) * (1 + MOST_MEMORY_GROWTH):
        sys.exit(f"memory keeps growing: {memory}")


if __name__ == "__main__":
    main()
