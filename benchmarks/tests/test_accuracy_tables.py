"""The way from results to tables. No model runs here."""

import re

import pytest

from benchmarks import accuracy, anyjev
from benchmarks.__main__ import main
from benchmarks.runner import BASE_MODEL, DEFAULT_MODEL
from benchmarks.tables import markdown


def figures(value, **more):
    estimate = {"value": value, "low": 0.1, "high": 0.9}
    return {
        **{"rows": 150, "failed": 0, "majority_baseline": 0.5, "reliability": []},
        **{"accuracy": estimate, "balanced_accuracy": estimate},
        **{"calibration_error": 0.2, "log_loss": 0.7},
        **more,
    }


def save(results, task, value, model=DEFAULT_MODEL, flags="", **more):
    profiles = dict.fromkeys(["none", "label-free"], figures(value, **more))
    key = {"model": model, "flags": flags, "task": task}
    results.save("accuracy", key, {"output_tokens": 300, "profiles": profiles})


def test_a_task_of_several_types_is_measured_on_all_of_its_rows():
    parts = {"q": figures(1.0), "q (score)": figures(0.2, rows=50)}
    found = accuracy.figures({"questions": parts, "failed": 0})
    assert found["rows"] == 200
    assert found["accuracy"] == pytest.approx({"value": 0.8, "low": 0.739, "high": 0.85}, abs=1e-3)


def test_the_peers_mean_has_only_the_tasks_that_both_ran_on_the_same_rows(results):
    theirs = {
        "banking77": {"asked": 150, "cannot_run": "too many options"},
        "boolq": figures(0.6, asked=150),
        "sms_spam": figures(0.1, asked=60),
    }
    for task, value in zip(theirs, [0.2, 0.8, 0.9], strict=True):
        save(results, task, value, "m")
        results.save("anyjev", {"model": "m", "task": task}, theirs[task])
    assert markdown(anyjev.tables(results)["anyjev"]).splitlines()[2:4] == [
        "| Jet, accuracy | 0.20 (0.10-0.90) | 0.80 (0.10-0.90) | 0.800 |",
        "| anyjev, accuracy | cannot run | 0.60 (0.10-0.90) | 0.600 |",
    ]


def test_the_page_follows_the_latest_results(results, tmp_path):
    for value in (0.33, 0.8):
        save(results, "boolq", value)
    page = tmp_path / "page.md"
    page.write_text("before\n<!-- table accuracy -->\n| old |\n\nafter\n")
    command = ["tables", "--results", str(tmp_path), "--page", str(page)]
    with pytest.raises(SystemExit, match="disagrees"):
        main([*command, "--check"])
    main(command)
    main([*command, "--check"])
    text = page.read_text()
    assert "0.33" not in text and "old" not in text and text.startswith("before\n")
    last = "| boolq | trained on other rows | 150 | 0.50 | 0.80 (0.10-0.90); 0.20 |"
    assert text.endswith(f"{last}\n\nafter\n")


def test_a_table_with_no_results_is_not_taken_out_of_the_page(tmp_path):
    page, text = tmp_path / "page.md", "<!-- table doom -->\n| kept |\n"
    page.write_text(text)
    with pytest.raises(SystemExit, match="doom, which has no results"):
        main(["tables", "--results", str(tmp_path), "--page", str(page)])
    assert page.read_text() == text


def test_each_run_of_the_default_model_is_shown_in_its_own_tables_only(results):
    save(results, "banking77", 0.61)
    save(results, "banking77", 0.52, BASE_MODEL)
    save(results, "banking77", 0.53, flags="--scoring mean")
    save(results, "arc_easy", 0.83)
    save(results, "arc_easy", 0.84, flags="--debias")
    save(results, "arc_easy", 0.85, flags="--thinking unsure")
    tables = accuracy.tables(results)
    assert re.findall(r"(0\.\d\d) \(", markdown(tables["accuracy"])) == ["0.83", "0.61", "0.52"]
    assert tables["thinking"] == [{"model": "`jet-2b`", "arc_easy, `unsure`": "0.85; 2"}]


def test_the_held_out_tasks_are_averaged_and_their_rows_pooled(results):
    save(results, "grounded", 0.7, rows=200, reliability=[(100, 0.95, 0.9), (100, 0.7, 0.5)])
    save(results, "relevance", 1.0, rows=100, reliability=[(100, 0.95, 1.0)])
    save(results, "boolq", 0.1, rows=100, reliability=[(100, 0.95, 0.1)])
    last = markdown(accuracy.tables(results)["held-out"]).splitlines()[-1]
    assert last == f"| `{DEFAULT_MODEL}` | 300 | 0.85 | 0.07 | 0.67 | 0.95 |"
