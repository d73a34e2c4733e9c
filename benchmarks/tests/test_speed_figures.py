"""The arithmetic from runs to published figures. Nothing here is timed."""

from benchmarks.speed import problems, tables
from benchmarks.speed.comparison import distinct_tokens
from benchmarks.speed.timing import Sample, agreement, summarise
from benchmarks.speed.workloads import GRAMMAR, IK, RATE, SCORING
from benchmarks.tables import markdown


def case(*seconds, peers=None, **more):
    runs = summarise([Sample(float(it), 500, 600, []) for it in seconds])
    return runs | {"model": "m", "peers": peers or {}} | more


def peer(seconds, gap=0.01):
    return case(seconds, same_winner=1, decisions=2, mean_gap=gap, peak_mib=9000)


def prompt(tokens, *candidates):
    return {"prompt_tokens": tokens, "candidates": [{"tokens": it} for it in candidates]}


def save_questions(results, *, has_peers=True):
    peers = {"peers": {SCORING: peer(8), GRAMMAR: peer(8)}, "distinct_tokens": 800}
    usual = case(9, 5, 4, model_seconds=4.9, mib_beyond_weights_and_cache=200)
    cases = {"": usual | (peers if has_peers else {}), RATE: case(3, model_seconds=2.5)}
    results.save("speed", {"workload": "questions"}, {"cases": cases})


def save_precisions(results, gap=0.01):
    cases = {
        "": case(2, peers={IK: peer(3)}, share_of_peak=0.5),
        ":q4_k_m": case(2.5, peers={IK: peer(2.5, gap)}, model="small"),
        ":q4_0": case(2.2),
        ":f16": case(4.2),
    }
    results.save("speed", {"workload": "prompt"}, {"cases": cases})


def goals(results):
    return [(round(it["measured"], 2), it["met"] == "yes") for it in tables(results)["goals"]]


def test_shared_prefixes_count_once_and_last_tokens_not_at_all():
    first = prompt([1, 2, 3], [7, 8, 9], [7, 6, 9], [5])
    assert distinct_tokens([first, first]) == 6
    assert distinct_tokens([first, prompt([1, 4, 3], [7, 8])]) == 9


def test_goals_follow_from_the_medians(results):
    save_questions(results)
    assert goals(results) == [(1.6, False), (1.6, True), (25, False), (2, True), (200, True)]


def test_a_peer_that_answers_differently_is_noticed():
    def sample(*answers):
        return Sample(1, 500, 600, answers)

    jet = sample({"a": 0.9, "b": 0.1}, {"a": 0.6, "b": 0.4})
    compared = agreement(jet, sample({"b": 0.1, "a": 0.9}, {"a": 0.3, "b": 0.7}))
    assert compared == {"same_winner": 1, "decisions": 2, "mean_gap": 0.15, "largest_gap": 0.3}
    assert agreement(jet, sample({"a": 1}, {"b": 1})) == {"same_winner": 1, "decisions": 2}


def test_a_peer_that_did_other_work_voids_the_run(results):
    save_precisions(results)
    assert not list(problems(results))
    save_precisions(results, gap=0.2)
    assert list(problems(results)) == [f"in prompt :q4_k_m, {IK} is on average 0.2 from Jet"]


def test_each_precision_is_set_against_its_own_peer_and_against_q8_0(results):
    save_precisions(results)
    ratios = [(1.5, True), (1, False), (0.8, False), (0.91, True), (0.48, False)]
    assert goals(results) == [*ratios, (0.5, False)]


def test_a_peer_that_is_left_out_has_no_goal_and_no_column(results):
    save_questions(results, has_peers=False)
    assert goals(results) == [(200, True)]
    assert "peer" not in "".join(markdown(it) for it in tables(results).values() if it)


def test_the_page_sets_each_case_beside_its_peers(results):
    save_precisions(results)
    save_questions(results)
    assert [
        line.split(" | ", 1)[1] for line in markdown(tables(results)["speed-peers"]).split("\n")
    ][2:] == [
        "m | 2.00 | 3.00 (1.5×) |  |  |",
        "small | 2.50 | 2.50 (1.0×) |  |  |",
        "m | 5.00 |  | 8.00 (1.6×) | 8.00 (1.6×) |",
    ]


def test_a_run_reports_the_cases_that_the_page_leaves_out(results):
    save_questions(results)
    cases = {"": case(1.0), "--execution reference": case(20.0)}
    results.save("speed", {"workload": "reference"}, {"cases": cases})
    found = tables(results)
    full, page = markdown(found["timings"]), markdown(found["speed"] + found["speed-peers"])
    for part in ("| floor | 4.00 |", RATE, "reference"):
        assert part in full and part not in page
