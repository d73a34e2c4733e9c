"""The results, as JSON and as a page to read."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from benchmarks.reporting import table, write_json

from .steps import Outcome


def totals(outcomes: Mapping[str, Outcome]) -> str:
    counts = Counter(outcome["status"] for outcome in outcomes.values())
    return f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped"


def one_line(name: str, outcome: Outcome) -> str:
    figures = (f"{key} {value}" for key, value in outcome.get("figures", {}).items())
    return f"{outcome['status']}: {name}: {outcome.get('reason') or ', '.join(figures)}"


def _sections(outcomes: Mapping[str, Outcome]) -> Iterator[str]:
    for verb in dict.fromkeys(name.split()[0] for name in outcomes):
        steps = {name: one for name, one in outcomes.items() if name.split()[0] == verb}
        keys = list(dict.fromkeys(key for one in steps.values() for key in one.get("figures", {})))
        rows = (
            [name, one["status"], *(one.get("figures", {}).get(key, "") for key in keys)]
            for name, one in steps.items()
        )
        yield f"## {verb.capitalize()}"
        yield table(["step", "status", *(key.replace("_", " ") for key in keys)], rows)
        reasons = [one_line(name, one) for name, one in steps.items() if "reason" in one]
        if reasons:
            yield "\n".join(["```text", *reasons, "```"])


def save(folder: Path, setup: Mapping[str, object], outcomes: Mapping[str, Outcome]) -> None:
    """Write `results.json` and `summary.md`, with a table for each first word of the steps."""
    write_json(folder / "results.json", {"setup": setup, "steps": outcomes})
    facts = "\n".join(f"- {key}: {value}" for key, value in setup.items())
    parts = [f"# Jet's GPU check: {totals(outcomes)}", facts, *_sections(outcomes)]
    (folder / "summary.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")
