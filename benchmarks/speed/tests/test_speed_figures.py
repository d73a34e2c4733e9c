"""The arithmetic from runs to published figures. Nothing here is timed."""

import pytest

from benchmarks.reporting import update_page
from benchmarks.speed.report import blocks, page_blocks
from benchmarks.speed.summary import agreement, differences, summarise, unique_tokens
from benchmarks.speed.targets import targets


def sample(seconds, weights=(), **more):
    return {"seconds": seconds, "tokens_evaluated": 500, "peak_mib": 600, "weights": weights} | more


def prompt(tokens, *candidates):
    return {"tokens": tokens, "candidates": [{"tokens": candidate} for candidate in candidates]}


def peer(seconds, gap=0.01, **more):
    compared = {"same_winner": 1, "decisions": 2, "mean_weight_gap": gap}
    return summarise([sample(seconds, **more)]) | {"agreement": compared, "peak_mib": 9000}


def workload(cases):
    setup = {"hardware": "h", "model": "m", "weights_mib": 400, "threads": 2, "jet": "", "peer": ""}
    return {"title": "t", "setup": setup, "repeats": 3, "cases": cases}


@pytest.fixture
def results():
    cases = {
        "jet": summarise([sample(s, model_seconds=s * 0.98) for s in (9, 5, 4)])
        | {"mib_beyond_weights_and_cache": 200},
        "scoring peer": peer(8),
        "grammar peer": peer(8),
        "plain prompt": summarise([sample(3, model_seconds=2.5)]),
    }
    return {"questions": workload(cases) | {"unique_tokens": 800}}


@pytest.fixture
def precisions():
    cases = {
        "jet": summarise([sample(2)]) | {"share_of_peak": 0.5},
        "ik_llama.cpp": peer(3),
        "jet :q4_k_m": summarise([sample(2.5)]) | {"model": "small.gguf"},
        "ik_llama.cpp :q4_k_m": peer(2.5),
        "jet :q4_0": summarise([sample(2.2)]),
        "jet :f16": summarise([sample(4.2)]),
    }
    return {"prompt": workload(cases)}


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
    gaps = {"mean_weight_gap": 0.15, "largest_weight_gap": 0.3}
    assert compared == {"same_winner": 1, "decisions": 2} | gaps


def test_a_peer_that_did_other_work_voids_the_run(precisions):
    cases = precisions["prompt"]["cases"]
    cases["released Jet"] = peer(3)
    assert not list(differences(precisions))
    cases["released Jet"] = peer(3, tokens_evaluated=499)
    cases["ik_llama.cpp :q4_k_m"] = peer(3, gap=0.2)
    assert list(differences(precisions)) == [
        "in prompt, released Jet evaluated 499 tokens, and Jet 500",
        "in prompt, the weights of ik_llama.cpp :q4_k_m are on average 0.2 from Jet's",
    ]


def test_each_precision_is_set_against_its_own_peer_and_against_q8_0(precisions):
    measured = [(target["measured"], target["met"]) for target in targets(precisions)]
    assert measured == [(1.5, True), (1, False), (1.25, False), (1.1, True), (2.1, False)]


def test_a_peer_that_is_left_out_has_no_target_and_no_column(results):
    for absent in ("scoring peer", "grammar peer"):
        del results["questions"]["cases"][absent]
    del results["questions"]["unique_tokens"]
    assert [target["measured"] for target in targets(results)] == [200]
    assert "peer" not in "".join([*page_blocks(results).values(), *blocks(results).values()])


def test_the_page_ends_with_each_case_beside_its_peers(results, precisions):
    [block] = page_blocks(precisions | results).values()
    assert block.splitlines()[-5:-3] == [
        "| `prompt`: t | m |  | 2.00 | 3.00 (1.5×) |  |  | 3 | 600 | 50% |",
        "|  | small |  | 2.50 | 2.50 (1.0×) |  |  | 3 | 600 |  |",
    ]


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
    assert (
        "| `questions`: t | m |  | 5.00 | 8.00 (1.6×) | 8.00 (1.6×) | 3 | 600 |" in page.read_text()
    )
    assert page.read_text().count("kept") == len(tables)
