"""Measure how `jet serve` shares its model between clients, and a state between questions.

Each figure is one run on a fresh server. Linux only.
"""

import itertools
import json
import os
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from jet_client import choice, noul

from .results import Json, Measured, Results
from .runner import Runner, Server, memory_mib
from .tables import Table, machines

_MOST_MIB_FOR_QUESTIONS = 100
# Each word is one token, so a state's length is known.
_SENTENCE = "the order was late and we want to know why it is not here"
_serial = itertools.count()


def _request(tokens: int, questions: int = 1) -> Json:
    """Return a request whose state no cache has seen."""
    words = itertools.islice(itertools.cycle(_SENTENCE.split()), tokens)
    # Scored tokens take memory of their own, so there are enough to fill every pass.
    options = {str(days): f"{days} days late, or about that" for days in range(8)}
    texts = [f"Does part {n} of the order look late?" for n in range(questions)]
    asked = {n: choice(text, options) if n % 2 else noul(text) for n, text in enumerate(texts)}
    return {"state": " ".join([f"{next(_serial)}:", *words]), "questions": asked}


def _seconds(server: Server, request: Json) -> float:
    started = time.perf_counter()
    response = server.connect().post(json.dumps(request)).getresponse()
    if response.status != 200:
        sys.exit(f"status {response.status}: {response.read().decode()}")
    return time.perf_counter() - started


def _longest_wait(server: Server, large: Json) -> float:
    """Send one small request after another for as long as the large one takes."""
    with ThreadPoolExecutor() as pool:
        running, waits = pool.submit(_seconds, server, large), []
        while not running.done():
            time.sleep(0.5)
            waits.append(_seconds(server, _request(10)))
        running.result()
    return max(waits)


def _seconds_to_stop(server: Server, large: Json) -> float:
    """Return how long the server goes on working after four clients have left."""

    def processor_ticks() -> int:
        fields = Path(f"/proc/{server.pid}/stat").read_text().rpartition(")")[2].split()
        return int(fields[11]) + int(fields[12])

    connections = [server.connect().post(json.dumps(large)) for _ in range(4)]
    time.sleep(2)
    for connection in connections:
        connection.close()
    left = time.perf_counter()
    while True:
        ticks, now = processor_ticks(), time.perf_counter()
        time.sleep(0.2)
        if processor_ticks() - ticks < 0.05 * os.sysconf("SC_CLK_TCK"):
            return now - left


def _peak_mib(server: Server, request: Json) -> float:
    _seconds(server, request)
    return round(memory_mib(server.pid)) or sys.exit("this system does not report peak memory")


#: Each figure's title, how it is taken, and the tokens and questions of its request.
_FIGURES: dict[str, tuple[str, Callable[[Server, Json], float], int, int]] = {
    "small": ("one line", _seconds, 10, 1),
    "batch": ("2,000 tokens (one batch)", _seconds, 2000, 1),
    "behind_state": ("one line beside 6,000 tokens", _longest_wait, 6000, 1),
    "behind_questions": ("one line beside 200 questions", _longest_wait, 100, 200),
    "to_stop": ("work after clients leave", _seconds_to_stop, 7000, 1024),
    "one_mib": ("MiB, 1 question", _peak_mib, 4000, 1),
    "many_mib": ("MiB, 1,024 questions", _peak_mib, 4000, 1024),
}


def arguments(parser: ArgumentParser) -> None:
    parser.set_defaults(model="smollm2-135m", threads=2)


def measure(args: Namespace, jet: Runner) -> Measured:
    figures, shrink = {}, 20 if args.smoke else 1
    for name, (_, take, tokens, questions) in _FIGURES.items():
        with jet.serving() as server:
            _seconds(server, _request(10))
            request = _request(tokens // shrink, questions // shrink or 1)
            figures[name] = round(take(server, request), 2)
    yield {"model": jet.model}, figures


def problems(results: Results) -> Iterator[str]:
    for it in results.load("server"):
        for name in ("behind_state", "behind_questions", "to_stop"):
            if it[name] > it["batch"]:
                yield f"{name} took {it[name]} s, and a batch {it['batch']} s"
        if it["many_mib"] > it["one_mib"] + _MOST_MIB_FOR_QUESTIONS:
            yield f"1,024 questions take over {_MOST_MIB_FOR_QUESTIONS} MiB more than one"


def tables(results: Results) -> dict[str, Table]:
    records = results.load("server")
    rows = [
        {machines(records): f"`{it['model']}`"}
        | {title: it[name] for name, (title, *_) in _FIGURES.items()}
        for it in records
    ]
    return {"server": rows}
