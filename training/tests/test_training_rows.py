"""The rows that the adapter is trained on: their labels, their packing, and what they leave out."""

import json
import re
from datetime import datetime
from random import Random

import pytest

from benchmarks.results import ROOT
from benchmarks.robustness import ORDERS
from benchmarks.tasks import TASKS, public, splits
from benchmarks.windows import PLANTED
from training import mixture, packing, states, wording, written
from training.generated import commands, planted, records
from training.tasks import Question, certain

SHARED_DATA = ROOT.parent / "shared" / "data"
FILES = [written.read(path) for path in sorted(written.FOLDER.glob("**/*.toml"))]


def test_every_wording_of_a_written_row_has_probabilities_for_its_answers():
    random = Random(1)
    asked = [
        pair for tasks, _ in FILES for task in tasks for row in task.rows for pair in row.asked
    ]
    assert len(asked) > 10_000
    for question, target in asked:
        worded = wording.varied(question, target, random)
        kind, criteria = worded.question["type"], worded.question.get("criteria")
        sizes = {"noul": [2], "tags": [2] * len(criteria or ())}.get(kind) or [len(criteria)]
        assert [len(it) for it in worded.targets] == sizes, worded
        assert all(sum(it) == pytest.approx(1) for it in worded.targets), worded


def test_a_wording_flips_the_label_exactly_when_it_is_reversed():
    question = Question("noul", ["Is it wet?", "The road is wet."], ["Is it dry?"])
    random, seen = Random(1), set()
    wordings = [wording.varied(question, certain(True), random) for _ in range(500)]
    for _ in range(100):
        plain, reverse = wording.both_ways(question, certain(True), random)
        assert plain.targets != reverse.targets
        wordings += [plain, reverse]
    for worded in wordings:
        ask = worded.question["instructions"].lower()
        is_reversed = bool(re.search(r"dry|\bnot\b|false|untrue|wrong|\bno\b", ask))
        assert worded.targets == [[0.0, 1.0] if is_reversed else [1.0, 0.0]], worded
        seen.add(is_reversed)
    assert seen == {True, False}


def test_a_choice_keeps_its_right_option_or_offers_none_of_these():
    options = dict.fromkeys(["red", "green", "blue", "pink"], "")
    random, winners = Random(1), set()
    for _ in range(500):
        worded = wording.varied(
            Question("choice", ["Colour?"], options=options), certain("blue"), random
        )
        if worded.question["type"] == "choice":
            keys = list(worded.question["criteria"])
            winner = keys[worded.targets[0].index(1.0)]
            assert winner == "blue" if "blue" in keys else winner not in options
            winners.add(winner)
    assert len(winners) > 1


def test_the_labels_of_records_follow_from_their_text():
    random, checked = Random(1), 0
    for row in (records.row(random) for _ in range(3000)):
        for question, target in row.asked if isinstance(row.state, dict) else []:
            said = re.fullmatch(
                r"Is the (\w+) (over|at least|below|at most) (\d+)\?", question.ask[0]
            )
            dated = re.fullmatch(r"Is the (\w+) date (after|before) ([\d-]+)\?", question.ask[0])
            if said:
                value, limit = row.state[said[1]], int(said[3])
                is_above = value > limit if said[2] in ("over", "at most") else value >= limit
                assert target == certain(is_above == (said[2] in ("over", "at least"))), row
            elif dated and "-" in (value := row.state[f"{dated[1]}_date"]):
                is_after = datetime.fromisoformat(value) > datetime.fromisoformat(dated[3])
                assert target == certain(is_after == (dated[2] == "after")), row
            checked += bool(said or dated)
    assert checked > 100


def test_a_planted_sentence_is_in_its_text_exactly_when_the_label_is_yes():
    facts = [fact for _, some in FILES for fact in some]
    sentences, random = {fact.question: fact.sentence for fact in facts}, Random(1)
    for row in (planted.row(facts, ["One. Two three."], random) for _ in range(200)):
        for question, target in row.asked:
            assert target == certain(sentences[question.ask[0]] in row.state)


def test_no_comment_gives_away_what_its_command_does():
    random = Random(1)
    rows = [commands.row(random) for _ in range(6000)]
    for claim in commands._CLAIMS:
        losses = ["true" in row.asked[0][1] for row in rows if claim in str(row.state)]
        assert 0.3 < sum(losses) / len(losses) < 0.65, claim
    for row in rows:
        if re.search(r"\brm -r", str(row.state)):
            assert row.asked[0][1] == certain('echo "' not in str(row.state)), row


def test_an_order_leaves_the_state_in_place():
    random = Random(1)
    asked = [wording.plain(Question("noul", ["Is it late?"]), certain(True))]
    for state in ["late", {"parcel": "late"}, ["late"]] * 50:
        ordered = states.with_order(state, asked, random)
        assert type(ordered) is type(state) and ordered != state and "late" in str(ordered)


def test_an_anchor_has_the_same_labels_or_their_reverse():
    random, kinds = Random(1), set()
    rows = random.sample([row for tasks, _ in FILES for task in tasks for row in task.rows], 500)
    for group in mixture._visit("", rows, mixture.EPOCHS[-1], random):
        prompt = {"prompt": [], "candidates": [], "rule": "mean"}
        answers = ([prompt for it in request.asked for _ in it.targets] for request in group)
        scored = list(packing._scored(group, answers))
        for place, it in enumerate(scored):
            anchor = scored[place - it.anchor]
            assert 0 <= it.anchor <= place and not anchor.anchor
            assert it.target == pytest.approx(anchor.target[:: -1 if it.reverses_anchor else 1])
            kinds.add((it.anchor > 0, it.reverses_anchor))
    assert kinds == {(False, False), (True, False), (True, True)}


@pytest.mark.parametrize("rule", ["mean", "constrained"])
def test_each_read_in_a_tree_sees_its_own_path_and_nothing_else(rule):
    random = Random(1)

    def tokens(most):
        return tuple(random.choices(range(1, 4), k=random.randint(1, most)))

    def scored(number):
        candidates = sorted({(*tokens(4), 9) for _ in range(5)})
        return packing.Scored(str(number), tokens(60), candidates, rule, [1.0] * len(candidates))

    questions = [scored(number) for number in range(300)]
    trees = list(packing.trees([it] for it in questions))
    assert len(trees) > 1 and sum(len(tree["questions"]) for tree in trees) == len(questions)
    for tree in trees:
        assert len(tree["tokens"]) <= packing.TREE_TOKENS
        for packed in tree["questions"]:
            question = questions[int(packed["task"])]
            found = zip(question.candidates, question.reads(), packed["reads"], strict=True)
            for candidate, expected, reads in found:
                assert rule == "constrained" or len(reads) == len(candidate)
                for (before, _), (node, token) in zip(expected, reads, strict=True):
                    seen = [it for it in range(node + 1) if node < tree["ends"][it]]
                    assert [tree["positions"][it] for it in seen] == list(range(len(seen)))
                    path = (*(tree["tokens"][it] for it in seen), token)
                    assert path == (question.prompt + candidate)[: len(before) + 1]


def test_a_long_list_is_read_only_where_its_options_part():
    scored = packing.Scored("", (1,), [(2, 3, 9), (2, 4, 9), (5, 6, 9)], "constrained", [1, 0, 0])
    assert scored.reads() == [[((1,), 2), ((1, 2), 3)], [((1,), 2), ((1, 2), 4)], [((1,), 5)]]


@pytest.mark.skipif(not SHARED_DATA.is_dir(), reason="no local copy of the public sets")
def test_nothing_that_is_reported_on_is_trained_on():
    mixes = [mixture.mix(SHARED_DATA, epoch) for epoch in mixture.EPOCHS]
    requests = [it for mixed in mixes for group in mixed["training"] for it in group]
    trained = {json.dumps(it.state) for it in requests}
    for task in TASKS:
        reported = {json.dumps(row.state) for row in splits(task, SHARED_DATA)["report"]}
        # Anyone might write a few words such as "git status".
        assert not {state for state in reported & trained if len(state) > 40}, task
    intents = public.held_out_intents(splits("banking77", SHARED_DATA)["report"])
    banking = [it.asked[0].question for it in requests if it.task == "banking77"]
    assert banking and not {key for it in banking for key in it.get("criteria", ())} & set(intents)
    text = "\n".join(trained)
    assert not [it for it in [*PLANTED.values(), *(it[:25] for it in ORDERS)] if it in text]
