"""Time a banking77 row before and after learning, and time fitting. Run nothing beside it.

Fitting is timed on random hidden states of the default model's shape, with 77 options.
"""

from argparse import Namespace
from collections.abc import Iterator
from itertools import product

from . import learning
from .results import Measured, Results
from .runner import Runner, cost_of
from .tables import Table, machines
from .tasks.rows import Row

_LEAST_SPEED_UP = 30
#: For each number of rows, the most seconds that fitting may take.
_FITTING = {1000: 60, 10_000: 600}
_MOST_MIB = 1024
_TITLES = {"zero_shot": "zero-shot", "mean": "`--scoring mean`", "learned": "learned"}


def measure(args: Namespace, jet: Runner) -> Measured:
    task, (pool, report) = learning.TASKS["banking77"], learning.load("banking77", args.data)
    train = learning.drawn(task, pool, task.labels[-1], 0)[: args.limit]
    profile, _ = jet.learn("banking77", map(Row.request, train))

    def seconds(rows: int, *flags: object) -> float:
        timed = [row.request() for row in report[:rows][: args.limit]]
        return float(jet.stats(timed, *flags)["scoring_seconds"]) / len(timed)

    # A zero-shot row is slow, and all cost alike.
    direct = {"mean": seconds(6, "--scoring", "mean"), "zero_shot": seconds(30)}
    learned = seconds(len(report), "--profile", profile)
    yield {"part": "judging", "model": jet.model}, direct | {"learned": learned}
    for rows in _FITTING:
        _, mib, printed = cost_of(
            [jet.example("learning-cost"), rows // 10 if args.smoke else rows]
        )
        figures = {"seconds": round(float(printed), 1), "mib": round(mib)}
        yield {"part": "fitting", "rows": rows}, figures


def problems(results: Results) -> Iterator[str]:
    for it in results.load("learning-cost", part="judging"):
        if it["mean"] < _LEAST_SPEED_UP * it["learned"]:
            yield f"a learned row is not {_LEAST_SPEED_UP} times as fast as a listed one: {it}"
    for it in results.load("learning-cost", part="fitting"):
        if it["seconds"] > _FITTING[it["rows"]] or it["mib"] > _MOST_MIB:
            yield f"fitting is too slow or too large: {it}"


def tables(results: Results) -> dict[str, Table]:
    judged, fitted = (results.load("learning-cost", part=it) for it in ("judging", "fitting"))
    peer = results.load("embedders", model="MiniLM", task="banking77")[-1:]
    judged += [it | {"learned": it["seconds_a_row"]} for it in peer]
    rows = [
        {machines(judged + fitted): it["model"]}
        | {title: f"{1000 * it[name]:,.0f} ms" for name, title in _TITLES.items() if name in it}
        for it in judged
    ]
    for row, it in product(rows[:1], fitted):
        row[f"fitting {it['rows']:,} labels"] = "{seconds:.0f} s, {mib} MiB".format_map(it)
    return {"learning-cost": rows}
