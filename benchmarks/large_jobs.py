"""Time --agreement beside a full run, and replay its promise and the intervals of jet estimate.

The full runs take an hour on two cores. They are saved, and the trials replay their answers. Run
nothing beside the parts that are timed.
"""

import json
import os
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from statistics import fmean

from jet_client import choice

from .results import Json, Measured, Results
from .runner import Runner, cost_of, winner
from .tables import Table, joined, machines
from .tasks.large import JOBS
from .tasks.rows import Row, draw

_PARTS = ("speed", "promise", "estimate", "overhead", "memory")
_AGREEMENT = 0.95
#: The full run is saved and timed in steps of so many rows, so that it can be interrupted.
_STEP = 500
_PROJECTED_ROWS = 100_000
#: Trials of the promise, the heads that they share, and trials of the intervals.
_TRIALS, _HEADS, _ESTIMATES = 200, 2, 500
_RARE_SHARE = 0.02
#: Memory and overhead show more plainly beside a small model.
_SMALL_MODEL = "smollm2-135m"


@dataclass(frozen=True)
class _FullRun:
    rows: list[Row]
    responses: list[Json]
    #: Without loading.
    seconds: float

    def answers(self) -> list[object]:
        return [winner(response["answers"]["q"]) for response in self.responses]

    def rarest(self) -> object:
        return Counter(self.answers()).most_common()[-1][0]

    def rare_and_sorted(self) -> "_FullRun":
        """Thin the rarest answer to its share, and sort the rows by their answers."""
        answers, rarest = self.answers(), self.rarest()
        rare = sorted(
            (n for n, it in enumerate(answers) if it == rarest), key=lambda n: draw("", n)
        )
        kept = round((len(answers) - len(rare)) * _RARE_SHARE / (1 - _RARE_SHARE))
        order = sorted(set(range(len(answers))) - set(rare[kept:]), key=lambda n: str(answers[n]))
        rows, responses = [self.rows[n] for n in order], [self.responses[n] for n in order]
        return replace(self, rows=rows, responses=responses)

    def replay(self, jet: Runner, kind: str, *words: object) -> list[Json]:
        rows = jet.write("replayed", map(Row.request, self.rows))
        command = [jet.example("replay"), kind, rows, jet.write("saved", self.responses), *words]
        _, _, printed = cost_of(command, [0], env={**os.environ, "JET_MODEL": jet.model})
        return [json.loads(line) for line in printed.splitlines()]


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--part", action="append", choices=_PARTS, help="default: all")
    parser.add_argument("--job", action="append", choices=JOBS, help="default: all")


def _read(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def _full_run(jet: Runner, name: str, rows: list[Row]) -> _FullRun:
    log, stats = jet.folder / f"{name}.timings.jsonl", jet.folder / "stats.json"
    log.touch()
    steps = _read(log)
    for end in range(_STEP * (len(steps) + 1), len(rows) + _STEP, _STEP):
        jet.judge(name, map(Row.request, rows), "--limit", end, "--stats", stats)
        steps.append(json.loads(stats.read_bytes()))
        jet.write(f"{name}.timings", steps)
    seconds, timed = (sum(it[field] for it in steps) for field in ("scoring_seconds", "requests"))
    return _FullRun(rows, _read(jet.folder / f"{name}.answers.jsonl"), seconds * len(rows) / timed)


def _judge(jet: Runner, rows: Sequence[Row], *flags: object) -> tuple[Json, list[Json]]:
    """Return what a whole run cost, and its responses."""
    files = [jet.write("rows", map(Row.request, rows)), "--output", jet.folder / "answers.jsonl"]
    seconds, mib, _ = cost_of(jet.command("judge", *files, "--overwrite", *flags), [0])
    responses = _read(jet.folder / "answers.jsonl")
    by_head = fmean("x_answered_by" in it for it in responses)
    return {"seconds": round(seconds, 1), "mib": round(mib), "by_head": by_head}, responses


def _speed(jet: Runner, full: _FullRun) -> Json:
    cost, responses = _judge(jet, full.rows, "--agreement", _AGREEMENT)
    pairs = zip(full.answers(), replace(full, responses=responses).answers(), strict=True)
    agreement = fmean(a == b for a, b in pairs)
    return cost | {"rows": len(full.rows), "full": round(full.seconds, 1), "agreement": agreement}


def _position(row: Row, answer: object) -> int:
    return list(row.question.get("criteria") or [True, False]).index(answer)


def _promise(jet: Runner, name: str, full: _FullRun, is_filter: bool, trials: int) -> Json:
    rare = _position(full.rows[0], full.rarest())
    words = [trials, _HEADS, jet.folder / f"{name}.first-layer", *[rare] * is_filter]
    rare, rows, shares, recalls = (1 if is_filter else rare), len(full.rows), [], []
    replayed = full.replay(jet, "agreement", *words)
    for trial in replayed:
        wrong = sum(it["rows"] for it in trial["pairs"] if it["full"] != it["given"])
        of_rare = Counter({it["given"]: it["rows"] for it in trial["pairs"] if it["full"] == rare})
        shares.append(1 - wrong / (of_rare.total() if is_filter else rows))
        recalls.append(of_rare[rare] / of_rare.total())
    return {
        "trials": len(replayed),
        "failed": sum(it < _AGREEMENT - 1e-9 for it in shares),
        "agreement": fmean(shares),
        "by_head": fmean(it["by_head"] / rows for it in replayed),
        "rare_kept": fmean(recalls),
        "least_rare_kept": min(recalls),
    }


def _estimate(jet: Runner, full: _FullRun, trials: int) -> Json:
    def key(answer: object) -> str:
        return json.dumps(answer) if isinstance(answer, bool) else str(answer)

    replayed, rows = full.replay(jet, "estimate", trials), len(full.rows)
    truth, said = (Counter(map(key, it)) for it in ([r.label for r in full.rows], full.answers()))
    covered = [
        fmean(share["low"] <= count / rows <= share["high"] for share in shares)
        for name, count in truth.items()
        for shares in [[it["corrected"]["shares"][name] for it in replayed]]
    ]
    widths = {
        kind: fmean(
            it["high"] - it["low"] for one in replayed for it in one[kind]["shares"].values()
        )
        for kind in ("corrected", "labels_alone")
    }
    return widths | {
        "trials": len(replayed),
        "covered": fmean(covered),
        "least_covered": min(covered),
        "judged": fmean(it["corrected"]["judged"] for it in replayed),
        "model_error": max(abs(said[name] - count) for name, count in truth.items()) / rows,
    }


def _easy_rows(count: int) -> list[Row]:
    texts = ["Where is my parcel? The parcel is late. ({})", "Wrong password again! ({})"]
    question = choice("What is this about?", ["a parcel", "a password"])
    return [Row(texts[n % 2].format(n), question, None) for n in range(count)]


def measure(args: Namespace, jet: Runner) -> Measured:
    parts, small = args.part or _PARTS, jet if args.smoke else jet.on(_SMALL_MODEL)
    for name in (args.job or JOBS) if set(parts) & set(_PARTS[:3]) else []:
        full, key = _full_run(jet, name, JOBS[name](args.data)[: args.limit]), {"job": name}
        if "speed" in parts:
            yield key | {"part": "speed", "model": jet.model}, _speed(jet, full)
        for is_rare, is_filter in product([False, True], repeat=2) if "promise" in parts else []:
            rows = full.rare_and_sorted() if is_rare and not args.smoke else full
            figures = _promise(jet, name, rows, is_filter, args.limit or _TRIALS)
            yield key | {"part": "promise", "rare": is_rare, "filter": is_filter}, figures
        if "estimate" in parts:
            yield key | {"part": "estimate"}, _estimate(jet, full, args.limit or _ESTIMATES)
    if "overhead" in parts:
        # So strict an agreement leaves no head that pays.
        hard = JOBS["banking_topics"](args.data)[: args.limit or 1500]
        plain, taught = (_judge(small, hard, *flags)[0] for flags in ([], ["--agreement", 0.99]))
        yield {"part": "overhead"}, taught | {"rows": len(hard), "full": plain["seconds"]}
    for count in (10_000, 100_000) if "memory" in parts else []:
        easy = _easy_rows(args.limit or count)
        cost, _ = _judge(small, easy, "--agreement", _AGREEMENT)
        texts = small.write("texts", ({"text": row.state} for row in easy))
        _, mib, _ = cost_of(small.command("estimate", "Is this about a parcel?", texts), [0])
        yield {"part": "memory", "rows": count}, cost | {"estimate_mib": round(mib)}


def problems(results: Results) -> Iterator[str]:
    for it in results.load("large-jobs", part="speed"):
        if it["seconds"] >= it["full"] or it["agreement"] < _AGREEMENT:
            yield f"--agreement saves no time, or breaks its promise: {it}"
    for it in results.load("large-jobs", part="promise"):
        if it["failed"] > 0.05 * it["trials"]:
            yield f"the promise fails too often: {it}"
    for it in results.load("large-jobs", part="estimate"):
        if it["least_covered"] < 0.93 or it["corrected"] >= it["labels_alone"]:
            yield f"the intervals miss too often, or gain nothing from the model: {it}"
    for it in results.load("large-jobs", part="overhead"):
        if it["seconds"] > 1.1 * it["full"]:
            yield f"a head that does not help costs more than a tenth: {it}"
    memory = results.load("large-jobs", part="memory")
    for field in ("mib", "estimate_mib") if memory else []:
        if memory[-1][field] > 1.05 * memory[0][field]:
            yield f"memory grows with the rows: {memory}"


def tables(results: Results) -> dict[str, Table]:
    speed, promise, estimate, overhead, memory = (
        results.load("large-jobs", part=part) for part in _PARTS
    )

    def timed(it: Json) -> Json:
        hours = (it[field] * _PROJECTED_ROWS / it["rows"] / 3600 for field in ("full", "seconds"))
        return {
            machines(speed): it["job"],
            "rows": it["rows"],
            "in full": f"{it['full']:,.0f} s",
            "`--agreement 0.95`": f"{it['seconds']:,.0f} s ({it['full'] / it['seconds']:.1f}×)",
            "by the head": it["by_head"],
            "same answer": f"{it['agreement']:.3f}",
            "100,000 rows, projected": "{:.1f} h, or {:.1f} h".format(*hours),
        }

    def replayed(it: Json) -> Json:
        rows = "2%, sorted" if it["rare"] else "as given"
        cell = "{failed} of {trials}; {agreement:.3f}; {by_head:.2f}; {rare_kept:.2f}".format_map(
            it
        )
        return {"job": it["job"], "rows": rows, "`filter`" if it["filter"] else "`judge`": cell}

    def covered(it: Json) -> Json:
        return {
            "job": it["job"],
            "a full count is off by": it["model_error"],
            "rows judged": round(it["judged"]),
            "covered": "{covered:.3f}".format_map(it),
            "for the worst answer": "{least_covered:.3f}".format_map(it),
            "width": "{corrected:.3f}".format_map(it),
            "with the labels alone": "{labels_alone:.3f}".format_map(it),
        }

    easy = "{seconds:.0f} s, {mib} MiB; `estimate` {estimate_mib} MiB"
    hard = "{seconds:.0f} s, and {full:.0f} s in full"
    costs = {f"{it['rows']:,} easy rows": easy.format_map(it) for it in memory}
    costs |= {f"{it['rows']:,} rows that no head helps": hard.format_map(it) for it in overhead}
    return {
        "agreement": list(map(timed, speed)),
        "promise": joined(map(replayed, promise), "job", "rows"),
        "estimate": list(map(covered, estimate)),
        "agreement-cost": [{machines(memory + overhead): f"`{_SMALL_MODEL}`"} | costs]
        * bool(costs),
    }
