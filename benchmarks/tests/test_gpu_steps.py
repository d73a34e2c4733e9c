"""No step of the GPU check costs the others their results, or passes without having run."""

import json
import os
import time

import pytest

from benchmarks.gpu.steps import Failure, Job, Step, save


def hang():
    time.sleep(600)


def wrong():
    raise Failure("too far", {"gap": 0.5})


def statuses(steps, seconds):
    deadline = time.monotonic() + seconds
    for step in steps:
        step.run(deadline)
    return [step.outcome["status"] for step in steps]


def test_a_failure_stops_only_the_steps_that_need_it():
    steps = [
        failing := Step("wrong", wrong),
        Step("crashing", lambda: 1 / 0),
        Step("hanging", hang, limit=0.01),
        Step("needy", dict, needs=[failing]),
        Step("unwanted", dict, is_wanted=False),
        Step("fine", dict),
    ]
    assert statuses(steps, 600) == ["failed"] * 3 + ["skipped"] * 2 + ["passed"]


def test_the_deadline_skips_the_running_step_and_those_after_it():
    assert statuses([Step("slow", hang), Step("late", dict)], 0.01) == ["skipped"] * 2


def test_a_repeat_can_fail_a_step_but_not_skip_it():
    step = Step("time it", dict)
    assert statuses([step], 600) == statuses([step], 0) == ["passed"]
    step.action = wrong
    assert statuses([step], 600) == ["failed"]


def test_the_files_show_a_failures_figures_and_what_has_not_run(tmp_path):
    steps = [Step("compare this", wrong), Step("time that", dict)]
    statuses(steps[:1], 600)
    save(steps, {}, tmp_path)
    summary = (tmp_path / "summary.md").read_text()
    assert "0 passed, 1 failed, 1 skipped" in summary
    assert "| compare this | failed | 0.5 | too far |" in summary
    saved = json.loads((tmp_path / "results.json").read_text())["steps"]
    assert saved["time that"] == {"status": "skipped", "reason": "not reached"}


def test_a_failed_job_quotes_its_messages(tmp_path):
    with pytest.raises(Failure, match="exit status 3\nno compiler"):
        Job(["sh", "-c", "echo no compiler >&2; exit 3"], tmp_path / "log").finish()


def test_a_job_that_is_left_takes_its_children_with_it(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with Job(["sh", "-c", f"sleep 600 >'{pipe}' & wait"], tmp_path / "log"):
        held_by_the_child = pipe.open()
    with held_by_the_child:
        assert held_by_the_child.read() == ""
