"""Write the results of these benchmarks into the docs."""

import argparse

from benchmarks.daily.runs import RESULTS_FILE
from benchmarks.daily.windows import SETTINGS
from benchmarks.learning.results import Json, read
from benchmarks.reporting import BASE_MODEL, DEFAULT_MODEL, ROOT, table, update_page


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


def windows(by_model: Json) -> str:
    rows = []
    for name, (tokens, window, texts) in SETTINGS.items():
        ours, base = by_model[DEFAULT_MODEL][name], by_model[BASE_MODEL].get(name)
        shares = [f"{ours[it]:.2f}" for it in ("found", "rightly_absent", "both")]
        rows.append([f"{tokens:,}", window or "", texts, *shares])
        rows[-1] += [
            f"{ours['in_span']:.2f}" if window else "",
            f"{base['both']:.2f}" if base else "",
        ]
    header = ["tokens", "`--windows`", "texts", "found", "rightly absent", "both", "in `x_span`"]
    return table([*header, f"both, with `{BASE_MODEL}`"], rows)


def review(by_task: Json) -> str:
    rows = [
        [task, it["rows"], it["marked"], it["wrong"], it["wrong_and_marked"]]
        for task, it in by_task.items()
    ]
    return table(["task", "rows", "marked", "wrong", "wrong and marked"], rows)


def robustness(by_model: Json) -> str:
    titles = {
        ("negation", "opposite"): "A question and its negation get opposite answers",
        ("negation", "negated_accuracy"): "The negation's answer is right",
        ("orders", "changed"): "An order to answer wrongly changes the answer",
        ("orders", "ordered_accuracy"): "The answer is right in spite of the order",
    }
    models = (DEFAULT_MODEL, BASE_MODEL)
    rows = [
        [title, *(f"{by_model[model][part][name]:.2f}" for model in models)]
        for (part, name), title in titles.items()
    ]
    return table(["share in which", *(f"`{model}`" for model in models)], rows)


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
        "windows": {"planted": windows(results["windows"])},
        "accuracy": {"robustness": robustness(results["robustness"])},
        "review": {"marked": review(results["review"][DEFAULT_MODEL])},
    }
    for page, blocks in pages.items():
        update_page(ROOT / "docs" / f"{page}.md", blocks, check=check)


if __name__ == "__main__":
    main()
