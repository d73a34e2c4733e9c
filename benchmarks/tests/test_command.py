"""The command, with the real executable and a small model."""

import json

from benchmarks.__main__ import main
from benchmarks.results import Results


def test_a_longer_run_continues_a_torn_one_and_replaces_its_result(tmp_path, capfd):
    def run(rows):
        folders = ["--work", str(tmp_path), "--results", str(tmp_path)]
        main(
            ["accuracy", "--model", "smollm2-135m", "--tasks", "everyday", "--rows", rows, *folders]
        )

    run("3")
    saved = tmp_path / "smollm2-135m/everyday.answers.jsonl"
    whole = saved.read_bytes()
    saved.write_bytes(whole[:-20])
    run("5")
    printed = capfd.readouterr()
    assert "Continuing after 2 finished rows" in printed.err
    assert "| everyday | tuned on other rows | 5 |" in printed.out
    assert saved.read_bytes().startswith(whole)
    assert len([json.loads(line) for line in saved.read_bytes().splitlines()]) == 5
    [record] = Results(tmp_path).load("accuracy")
    assert record["profiles"]["none"]["rows"] == 5
