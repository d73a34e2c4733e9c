"""The arithmetic from runs to published figures. Nothing here is timed."""

import pytest

from benchmarks.reporting import update_page
from benchmarks.speed.report import blocks, page_blocks
from benchmarks.speed.summary import agreement, summarise, unique_tokens
from benchmarks.speed.targets import targets


def sample(seconds, weights=(), **more):
    return {"seconds": seconds, "tokens_evaluated": 500, "peak_mib": 600, "weights": weights} | more


def prompt(tokens, *candidates):
    return {"tokens": tokens, "candidates": [{"tokens": candidate} for candidate in candidates]}


@pytest.fixture
def results():
    peer = {"agreement": {"same_winner": 1, "decisions": 2}, "peak_mib": 9000}
    cases = {
        "jet": summarise([sample(s, model_seconds=s * 0.98) for s in (9, 5, 4)]),
        "scoring peer": summarise([sample(8)]) | peer,
        "grammar peer": summarise([sample(8)]) | peer,
        "plain prompt": summarise([sample(3, model_seconds=2.5)]),
    }
    setup = {"hardware": "h", "model": "m", "weights_mib": 400, "threads": 2, "jet": "", "peer": ""}
    result = {"title": "t", "setup": setup, "repeats": 3, "cases": cases, "unique_tokens": 800}
    return {"questions": result}


def test_shared_prefixes_count_once_and_last_tokens_not_at_all():
    first = prompt([1, 2, 3], [7, 8, 9], [7, 6, 9], [5])
    assert unique_tokens([first, first]) == 6
    assert unique_tokens([first, prompt([1, 4, 3], [7, 8])]) == 9


def test_targets_follow_from_the_medians(results):
    assert [(target["measured"], target["met"]) for target in targets(results)] == [
        (1.6, True),
        (1.6, False),
        (25, False),
        (2, True),
        (200, True),
    ]


def test_a_peer_that_answers_differently_is_noticed():
    jet = sample(1, [{"a": 0.9, "b": 0.1}, {"a": 0.6, "b": 0.4}])
    peer = sample(1, [{"b": 0.1, "a": 0.9}, {"a": 0.3, "b": 0.7}])
    compared = agreement(jet, peer, compare_weights=True)
    assert compared == {"same_winner": 1, "decisions": 2, "largest_weight_gap": 0.3}


def test_a_run_reports_the_cases_that_the_page_leaves_out(results):
    results["scaling"] = results["questions"]
    full, page = ("".join(make(results).values()) for make in (blocks, page_blocks))
    for part in ("| floor, at 200 tokens/s | 4.00 |", "plain prompt", "scaling"):
        assert part in full and part not in page


def test_a_stale_page_fails_the_check_until_it_is_rewritten(results, tmp_path):
    page, tables = tmp_path / "speed.md", page_blocks(results)
    page.write_text("".join(f"<!-- begin {n} -->\nold\n<!-- end {n} -->\nkept\n" for n in tables))
    with pytest.raises(SystemExit):
        update_page(page, tables, check=True)
    update_page(page, tables, check=False)
    update_page(page, tables, check=True)
    assert "| `questions`: t | 5.00 | 8.00 | 8.00 | 3 | 600 |" in page.read_text()
    assert page.read_text().count("kept") == len(tables)
