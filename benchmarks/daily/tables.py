"""Write the results of these benchmarks into the docs."""

import argparse

from benchmarks.daily.runs import RESULTS_FILE
from benchmarks.learning.results import Json, read
from benchmarks.reporting import DEFAULT_MODEL, ROOT, table, update_page


def tags(by_model: Json) -> str:
    names = ("micro_precision", "micro_recall", "micro_f1", "macro_f1", "accuracy")
    rows = [
        [f"`{model}`", found.get("labels", "none"), found["rows"]]
        + [f"{found[name]:.2f}" for name in names]
        for model, parts in by_model.items()
        for part in ("unlabelled", "learned")
        if (found := parts.get(part))
    ]
    header = ["model", "labels", "rows", "precision", "recall", "micro F1", "macro F1", "all right"]
    return table(header, rows)


def cost(found: Json) -> str:
    titles = {
        "one": "One yes-or-no question",
        "keys": "20 tags, as bare keys",
        "described": "20 tags, each described by a sentence",
    }
    rows = [
        [title, it["tokens"], f"{it['seconds']:.1f} s", f"{it['seconds'] / one['seconds']:.1f}"]
        for name, title in titles.items()
        for it, one in [(found[name], found["one"])]
    ]
    return table([f"`{DEFAULT_MODEL}`; {found['hardware']}", "tokens", "time", "ratio"], rows)


def windows(by_question: Json) -> str:
    def row(question: str, found: Json) -> list[str]:
        weights = [f"{found[name]:.3f}" for name in ("with", "without")]
        return [question, f"{found['place']:.0%}", *weights, "yes" if found["is_in_span"] else "no"]

    header = ["question", "place", "weight with the sentence", "without", "it is in `x_span`"]
    return table(header, [row(*entry) for entry in by_question.items()])


def review(by_task: Json) -> str:
    rows = [
        [task, it["rows"], it["marked"], it["wrong"], it["wrong_and_marked"]]
        for task, it in by_task.items()
    ]
    return table(["task", "rows", "marked", "wrong", "wrong and marked"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only compare the docs and results")
    check = parser.parse_args().check
    results = read(RESULTS_FILE)
    pages = {
        "tags": {
            "nlupp": tags(results["tags"]),
            "cost": cost(results["tags"][DEFAULT_MODEL]["cost"]),
        },
        "windows": {"planted": windows(results["windows"][DEFAULT_MODEL])},
        "review": {"marked": review(results["review"][DEFAULT_MODEL])},
    }
    for page, blocks in pages.items():
        update_page(ROOT / "docs" / f"{page}.md", blocks, check=check)


if __name__ == "__main__":
    main()
