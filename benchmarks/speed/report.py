"""The tables of timings, and the goals that they are held to."""

import re
from collections.abc import Iterator

from ..results import Json, Results
from ..runner import DEFAULT_MODEL
from ..tables import Table, machines
from .workloads import PEERS, RATE, workloads

#: These compare Jet with itself to catch regressions, so the page leaves them out.
_SELF_CHECKS = ("reference", "scaling")
# Rounding moves probabilities by a few hundredths. More means that the two did different work.
_LARGEST_HONEST_GAP = 0.1


def _floor(cases: Json) -> float | None:
    """Return the seconds that the distinct tokens would take at the plain prompt's rate."""
    if RATE not in cases or "distinct_tokens" not in cases[""]:
        return None
    rate: float = cases[RATE]["tokens"] / cases[RATE]["model_seconds"]
    return int(cases[""]["distinct_tokens"]) / rate


def _goals(name: str, cases: Json) -> Iterator[tuple[str, float, str, float]]:
    workload = workloads()[name]
    for label, case in cases.items():
        for peer, theirs in case["peers"].items():
            ratio, goal = theirs["seconds"] / case["seconds"], workload.cases[label].peers[peer]
            yield f"{peer}'s time over Jet's {label}".strip(), ratio, "at least", goal
    for (fast, slow), goal in workload.goals.items():
        ratio = cases[slow]["seconds"] / cases[fast]["seconds"]
        yield f"time of {slow or 'the usual'} over {fast or 'the usual'}", ratio, "at least", goal
    for label, goal in workload.peak_goals.items():
        if share := cases[label].get("share_of_peak"):
            yield f"share of the peak {label}".strip(), share, "at least", goal
    if floor := _floor(cases):
        seconds, inside = cases[""]["seconds"], cases[""]["model_seconds"]
        yield "% above the floor", 100 * (seconds / floor - 1), "at most", 15
        yield "% of the time outside llama.cpp", 100 * (1 - inside / seconds), "at most", 3
    if name == "start":
        yield "seconds to the first answer", cases[""]["seconds"], "at most", 1
    if beyond := max(it.get("mib_beyond_weights_and_cache", 0) for it in cases.values()):
        yield "peak MiB beyond the weights and one prompt's cache", beyond, "at most", 400


def _every_timing(name: str, cases: Json) -> Iterator[Json]:
    for label, case in cases.items():
        # The model's name says the precision.
        setting = re.sub(r"^:\S+ ?", "", label).removeprefix(case["model"])
        for program, it in {"Jet": case, **case["peers"]}.items():
            yield {
                "workload": name,
                "model": _model_name(case),
                "case": f"{program} `{setting}`" if setting else program,
                "median s": it["seconds"],
                "runs": len(it["runs"]),
                "tokens": it["tokens"],
                "peak MiB": round(it["peak_mib"]),
                "share of peak": f"{it['share_of_peak']:.0%}" if "share_of_peak" in it else "",
                "Jet's winner": "" if it is case else "{same_winner} of {decisions}".format_map(it),
            }
    if floor := _floor(cases):
        tokens = cases[""]["distinct_tokens"]
        yield {"workload": name, "case": "floor", "median s": floor, "tokens": tokens}


def _beside_peers(case: Json) -> Json:
    times = {it: case["peers"][it]["seconds"] for it in PEERS if it in case["peers"]}
    theirs = {it: f"{time:.2f} ({time / case['seconds']:.1f}×)" for it, time in times.items()}
    return {"model": _model_name(case), "Jet": case["seconds"], **theirs}


def _in_one_row(cases: Json, model: str) -> Json:
    """The default model leads where it ran, and else the workload's usual case."""
    label, base = (DEFAULT_MODEL, model) if DEFAULT_MODEL in cases else ("", "")
    first, others = (
        cases[label],
        {f"{base} {n}".strip(): it for n, it in cases.items() if n != label},
    )
    return {
        "model": label or _model_name(first),
        "Jet": first["seconds"],
        "MiB": round(first["peak_mib"]),
        "with other settings": "; ".join(f"`{n}` {it['seconds']:.2f}" for n, it in others.items()),
    }


def tables(results: Results) -> dict[str, Table]:
    records, known = results.load("speed"), workloads()
    found: dict[str, Table] = {"speed-peers": [], "speed": [], "timings": [], "goals": []}
    for name, cases in ((it["workload"], it["cases"]) for it in records):
        found["timings"] += _every_timing(name, cases)
        found["goals"] += (
            {"workload": name, "figure": figure, "measured": value, "bound": bound, "goal": goal}
            | {"met": "yes" if (value >= goal if bound == "at least" else value <= goal) else "no"}
            for figure, value, bound, goal in _goals(name, cases)
        )
        shown = {label: it for label, it in cases.items() if label != RATE}
        row = {f"seconds on {machines(records)}": f"`{name}`: {known[name].title}"}
        found["speed-peers"] += (row | _beside_peers(it) for it in shown.values() if it["peers"])
        if name not in _SELF_CHECKS and not all(it["peers"] for it in shown.values()):
            found["speed"].append(row | _in_one_row(shown, known[name].model))
    found["peak"] = [row for it in records for row in _shares(it, machines(records))]
    return found


def _shares(record: Json, machine: str) -> Iterator[Json]:
    name = record["workload"]
    for label, case in record["cases"].items():
        is_prompt = name.endswith("prompt") and label in ("", ":q4_k_m")
        if "peak" in record and (is_prompt or "share_of_bandwidth" in case):
            peak, bandwidth = record["peak"], case.get("share_of_bandwidth")
            yield {
                machine: f"`{name}` {'' if label.startswith(':') else label}".strip(),
                "model": _model_name(case),
                "of the peak": f"{case['share_of_peak']:.0%} of "
                f"{peak['operations_per_second'] / 1e12:.2f} TOPS",
                "of the memory bandwidth": bandwidth
                and f"{bandwidth:.0%} of {peak['bytes_per_second'] / 1e9:.0f} GB/s",
            }


def _model_name(case: Json) -> str:
    return str(case["model"]).lower().replace("-instruct", "").removesuffix("-q8_0")


def problems(results: Results) -> Iterator[str]:
    """Yield the signs that a peer did other work than Jet, which would void its ratio."""
    for record in results.load("speed"):
        for label, case in record["cases"].items():
            for peer, it in case["peers"].items():
                if it.get("mean_gap", 0) > _LARGEST_HONEST_GAP:
                    where = f"{record['workload']} {label}".strip()
                    yield f"in {where}, {peer} is on average {it['mean_gap']} from Jet"
