"""Measure how `jet serve` shares its model between clients, and a state between questions.

Writes results/sharing.json and the table in docs/server.md. Linux only.
"""

import argparse
import http.client
import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from typing import Any

from benchmarks.reporting import RESULTS, ROOT, hardware, table, update_page, write_json
from benchmarks.serving import Server, running_server
from benchmarks.speed.records import peak_mib

MODEL = "smollm2-135m"
RESULT = RESULTS / "sharing.json"
BATCH_TOKENS = 2000
MOST_MIB_FOR_QUESTIONS = 100
# Each is one token, so a state's length is known.
WORDS = [
    "the",
    "order",
    "was",
    "late",
    "and",
    "we",
    "want",
    "to",
    "know",
    "why",
    "it",
    "is",
    "not",
    "here",
]

Request = Mapping[str, object]
_serial = count()


def state(tokens: int) -> str:
    """Return a text that no cache has seen."""
    return " ".join([f"{next(_serial)}:", *(WORDS[n % len(WORDS)] for n in range(tokens))])


def request(tokens: int, questions: int = 1) -> Request:
    def question(n: int) -> dict[str, object]:
        instructions = f"Does part {n} of the order look late?"
        if n % 2 == 0:
            return {"type": "noul", "instructions": instructions}
        # Scored tokens take memory of their own, so there are enough to fill every pass.
        options = {str(days): f"{days} days late, or about that" for days in range(8)}
        return {"type": "choice", "instructions": instructions, "criteria": options}

    return {"state": state(tokens), "questions": {str(n): question(n) for n in range(questions)}}


def send(server: Server, body: Request) -> http.client.HTTPConnection:
    connection = http.client.HTTPConnection(server.address)
    connection.request("POST", "/v1/systemone", json.dumps(body))
    return connection


def seconds_for(server: Server, body: Request) -> float:
    started = time.perf_counter()
    response = send(server, body).getresponse()
    if response.status != 200:
        sys.exit(f"status {response.status}: {response.read().decode()}")
    return time.perf_counter() - started


def longest_wait_behind(server: Server, large: Request) -> float:
    """Send one small request after another for as long as the large one takes."""

    def waits(is_done: Callable[[], bool]) -> Iterator[float]:
        while not is_done():
            time.sleep(0.5)
            yield seconds_for(server, request(10))

    with ThreadPoolExecutor() as pool:
        running = pool.submit(seconds_for, server, large)
        longest = max(waits(running.done))
        running.result()
    return longest


def seconds_to_stop(server: Server, large: Request, clients: int) -> float:
    """Return how long the server goes on working after all its clients have left."""

    def processor_ticks() -> int:
        fields = Path(f"/proc/{server.pid}/stat").read_text().rpartition(")")[2].split()
        return int(fields[11]) + int(fields[12])

    connections = [send(server, large) for _ in range(clients)]
    time.sleep(2)
    for connection in connections:
        connection.close()
    left = time.perf_counter()
    while True:
        ticks, now = processor_ticks(), time.perf_counter()
        time.sleep(0.2)
        if processor_ticks() - ticks < 0.05 * os.sysconf("SC_CLK_TCK"):
            return now - left


def peak_mib_after(server: Server, body: Request) -> float:
    seconds_for(server, body)
    return peak_mib(server.pid) or sys.exit("this system does not report peak memory")


def measure(jet: str) -> dict[str, Any]:
    def fresh(measurement: Callable[[Server], float]) -> float:
        with running_server(jet, ["--model", MODEL, "--threads", "2"]) as server:
            seconds_for(server, request(10))
            return round(measurement(server), 2)

    return {
        "hardware": hardware(),
        "small": fresh(lambda it: seconds_for(it, request(10))),
        "batch": fresh(lambda it: seconds_for(it, request(BATCH_TOKENS))),
        "behind_state": fresh(lambda it: longest_wait_behind(it, request(6000))),
        "behind_questions": fresh(lambda it: longest_wait_behind(it, request(100, 200))),
        "to_stop": fresh(lambda it: seconds_to_stop(it, request(7000, 1024), clients=4)),
        "one_mib": fresh(lambda it: peak_mib_after(it, request(4000))),
        "many_mib": fresh(lambda it: peak_mib_after(it, request(4000, 1024))),
    }


def describe(results: dict[str, Any]) -> str:
    rows = [
        ("A one-line request alone", "{small} s"),
        ("One batch: a 2,000-token state alone", "{batch} s"),
        ("The slowest one-line request during a 6,000-token state", "{behind_state} s"),
        ("The same during a request of 200 questions", "{behind_questions} s"),
        ("Work after four clients leave, each with 1,024 questions on 7,000 tokens", "{to_stop} s"),
        (
            "Peak memory for one question on a 4,000-token state",
            "{one_mib:.0f} MiB",
        ),
        ("The same for 1,024 questions, half of them with 8 options", "{many_mib:.0f} MiB"),
    ]
    header = [f"`{MODEL}`, 2 threads, one run", results["hardware"]]
    return table(header, [(name, figure.format(**results)) for name, figure in rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jet", default=str(ROOT / "target/release/jet"))
    parser.add_argument("--check", action="store_true", help="only compare the docs and results")
    args = parser.parse_args()
    if not args.check:
        write_json(RESULT, measure(args.jet))
    results = json.loads(RESULT.read_text())
    update_page(ROOT / "docs/server.md", {"sharing": describe(results)}, check=args.check)

    for name in ("behind_state", "behind_questions", "to_stop"):
        if results[name] > results["batch"]:
            sys.exit(f"{name} took {results[name]} s, and a batch {results['batch']} s")
    if results["many_mib"] > results["one_mib"] + MOST_MIB_FOR_QUESTIONS:
        sys.exit(f"1,024 questions take over {MOST_MIB_FOR_QUESTIONS} MiB more than one")


if __name__ == "__main__":
    main()
