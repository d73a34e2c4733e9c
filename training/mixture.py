"""Decides which requests are trained on, in what order, and which are for tuning."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

from benchmarks.accuracy.rows import draw
from training import public, states, wording, written
from training.generated import events, planted, records
from training.tasks import Json, Question, Row, Task
from training.wording import Worded

#: How many rows of each large task an epoch draws. It has every written row.
_ROWS = {
    **{"boolq": 420, "vader_amazon": 300, "emotion_present": 400, "emotion_which": 360},
    **{"common_sense": 280, "social": 260, "world_facts": 150, "banking77": 360, "nlupp": 110},
    **{"records": 800, "events": 260, "planted": 200, "padded": 20},
}
_TUNING_SHARE = 0.08
#: By epoch, the share of states with an order in them, and of yes-or-no questions that are asked
#: beside their negations. The first epoch teaches the tasks, and leaves those two skills weakest.
_ORDERED_SHARES, _PAIRED_SHARES = (0.12, 0.2), (0, 0.6)
EPOCHS = range(len(_ORDERED_SHARES))
#: So that `--template` and the other rules still work.
_OTHER_PROMPTS = [
    *[("default", "mean"), ("classic", "mean")] * 2,
    ("long-list", "constrained"),
    ("unlisted", "mean"),
    ("options-first", "sum"),
    (None, "sum"),
    (None, "constrained"),
]
_OTHER_PROMPTS_SHARE = 0.04
_ROWS_SHARING_A_LIST = 5
_MOST_QUESTIONS = 4


@dataclass(frozen=True)
class Request:
    """A state and its questions, with the template and rule that they are put under."""

    task: str
    state: Json
    asked: list[Worded]
    template: str | None = None
    scoring: str = "auto"


#: Requests that are packed together, because they begin alike.
Group = list[Request]


def _is_long_list(row: Row) -> bool:
    return any(it.type == "choice" and len(it.options) > 16 for it, _ in row.asked[:1])


def _long_lists(task: str, rows: list[Row], random: Random) -> Iterator[Group]:
    for start in range(0, len(rows), _ROWS_SHARING_A_LIST):
        some = rows[start : start + _ROWS_SHARING_A_LIST]
        question = some[0].asked[0][0]
        some = [row for row in some if row.asked[0][0] is question]
        worded = wording.as_long_list(question, [row.asked[0][1] for row in some], random)
        others = [("long-list", "constrained"), (None, "mean")]
        prompt = random.choice(others) if random.random() < 0.1 else (None, "auto")
        group = [
            Request(task, states.reshaped(row.state, random), [it], *prompt)
            for row, it in zip(some, worded, strict=True)
        ]
        yield group[:1] if prompt[1] == "mean" else group


def _visit(task: str, rows: Iterable[Row], epoch: int, random: Random) -> Iterator[Group]:
    """Each row once, in any wording."""
    listed = []
    for row in rows:
        if _is_long_list(row) and random.random() < 0.75:
            listed.append(row)
        elif row.asked:
            most = len(row.asked) if task == "planted" else _MOST_QUESTIONS
            chosen = random.sample(row.asked, min(len(row.asked), most))
            asked = []
            for it in chosen:
                is_paired = _PAIRED_SHARES[epoch] and random.random() < _PAIRED_SHARES[epoch]
                pair = wording.both_ways(*it, random) if is_paired else []
                asked += pair or [wording.varied(*it, random)]
            state = row.state
            if random.random() < _ORDERED_SHARES[epoch]:
                state = states.with_order(state, asked, random)
            is_other = random.random() < _OTHER_PROMPTS_SHARE
            prompt = random.choice(_OTHER_PROMPTS) if is_other else (None, "auto")
            yield [Request(task, states.reshaped(state, random), asked, *prompt)]
    random.shuffle(listed)
    yield from _long_lists(task, listed, random)


def _tuning(task: Task, name: str) -> Iterator[Group]:
    for row in task.rows:
        if asked := [wording.plain(question, target) for question, target in row.asked]:
            yield [Request(f"{name} lists" if _is_long_list(row) else name, row.state, asked)]


def _tuning_variants(task: Task, random: Random) -> Iterator[Group]:
    for row in task.rows:
        for question, target in row.asked:
            if question.opposite:
                reverse = {"true": target.get("false", 0.0)}
                asked = wording.plain(Question("noul", question.opposite), reverse)
                yield [Request("negated", row.state, [asked])]
        for pair in row.asked[:1]:
            asked = wording.plain(*pair)
            yield [Request("ordered", states.with_order(row.state, [asked], random), [asked])]


def mix(data: Path | None, epoch: int) -> dict[str, list[Group]]:
    """Return the groups for `training` in their order, and those for `tuning`.

    Each epoch words the written rows anew, and draws and generates the others again.
    """
    random = Random(epoch + 1)
    files = [written.read(path) for path in sorted(written.FOLDER.glob("*.toml"))]
    facts = [fact for _, some in files for fact in some]
    own = [task for tasks, _ in files for task in tasks]
    held = [it for it in own if draw("tuning", it.name) < _TUNING_SHARE]
    held_facts = [it for it in facts if draw("tuning", it.sentence) < _TUNING_SHARE]
    facts = [it for it in facts if it not in held_facts]
    sets, paragraphs = public.training_tasks(data, random)
    prose = [it.state for task in own for it in task.rows if isinstance(it.state, str)]
    filler = paragraphs + [text for text in prose if len(text) > 300]
    reading = [row for row in sets[0].rows if isinstance(row.state, str)]
    makers: dict[str, Callable[[], Row]] = {
        "records": lambda: records.row(random),
        "events": lambda: events.row(random),
        "planted": lambda: planted.row(facts, filler, random),
        "padded": lambda: planted.padded(random.choice(reading), paragraphs, random),
    }
    drawn = [Task(it.name, random.sample(it.rows, _ROWS[it.name])) for it in sets]
    drawn += [Task(name, [make() for _ in range(_ROWS[name])]) for name, make in makers.items()]
    trained = [task for task in own if task not in held] + drawn
    training = [it for task in trained for it in _visit(task.name, task.rows, epoch, random)]
    random.shuffle(training)

    found = Task("planted", [planted.row(held_facts, paragraphs, random) for _ in range(20)])
    tuning = [it for task in [*public.tuning_tasks(data), found] for it in _tuning(task, task.name)]
    for task in held:
        tuning += [*_tuning(task, "written"), *_tuning_variants(task, random)]
    random.shuffle(tuning)
    return {"training": training, "tuning": tuning}
