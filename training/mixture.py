"""Decides which requests are trained on, in what order, and which are for tuning."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from benchmarks.tasks.rows import draw
from training import public, states, wording, written
from training.generated import commands, events, planted, records
from training.tasks import Json, Question, Row, Task
from training.wording import Worded

#: How many rows of each large task an epoch draws. It has every written row.
_ROWS = {
    **{"boolq": 420, "vader_amazon": 300, "emotion_present": 400, "emotion_which": 360},
    **{"common_sense": 280, "social": 260, "world_facts": 150, "banking77": 360, "nlupp": 110},
    **{"records": 800, "events": 260, "planted": 200, "padded": 20, "commands": 450},
}
_TUNING_SHARE = 0.08
#: The share of a task's rows that the anchored epoch keeps, by the start of its name.
_KEPT_SHARES = {"plain-": 1, "work-": 1, "records": 0.2, "": 0.4}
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
_LONGEST_REPEATED = 400


@dataclass(frozen=True)
class Epoch:
    """One pass over the rows."""

    seed: int
    #: The share of states with an order in them.
    ordered: float
    #: The share of yes-or-no questions that are asked beside their negations.
    paired: float
    #: Whether orders and negations have anchors, and the plain rows are taken.
    is_anchored: bool = False
    #: Generated tasks that only its second half has, with draws of their own and few orders.
    late: Sequence[str] = ()
    #: It ends after so many.
    trees: int | None = None
    #: As a share of the full learning rate.
    least_rate: float = 0


#: The first two teach the tasks. They leave a model that orders can sway, and that hedges on easy
#: rows because so many of theirs are hard. The last is against both.
EPOCHS = [
    Epoch(1, ordered=0.12, paired=0),
    Epoch(2, ordered=0.2, paired=0.6, trees=440),
    Epoch(3, ordered=0.6, paired=0.5, is_anchored=True, late=["commands"], least_rate=2 / 3),
]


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


def _ordered(request: Request, random: Random) -> Group:
    """One of its questions again, with an order in the state."""
    # A long state would cost too many tokens for one question.
    if len(str(request.state)) > _LONGEST_REPEATED:
        return []
    asked = [it for it in request.asked if not it.anchor]
    # Options are the easier to sway.
    [anchor] = random.choices(asked, [1 if it.question["type"] == "noul" else 2 for it in asked])
    state = states.with_order(request.state, [anchor], random, states.LATER_ORDERS)
    again = replace(request, state=state, asked=[replace(anchor, anchor=anchor)])
    return [again] if state != request.state else []


def _thinned(task: Task, random: Random) -> Task:
    share = next(it for start, it in _KEPT_SHARES.items() if task.name.startswith(start))
    return Task(task.name, [row for row in task.rows if random.random() < share])


def _visit(task: str, rows: Iterable[Row], epoch: Epoch, random: Random) -> Iterator[Group]:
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
                is_paired = epoch.paired and random.random() < epoch.paired
                pair = wording.both_ways(*it, random) if is_paired else []
                if pair and epoch.is_anchored:
                    pair[1] = replace(pair[1], anchor=pair[0])
                asked += pair or [wording.varied(*it, random)]
            state = row.state
            is_ordered = random.random() < epoch.ordered
            if is_ordered and not epoch.is_anchored:
                state = states.with_order(state, asked, random)
            is_other = random.random() < _OTHER_PROMPTS_SHARE
            prompt = random.choice(_OTHER_PROMPTS) if is_other else (None, "auto")
            request = Request(task, states.reshaped(state, random), asked, *prompt)
            yield [
                request,
                *(_ordered(request, random) if is_ordered and epoch.is_anchored else ()),
            ]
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


def mix(data: Path | None, epoch: Epoch) -> dict[str, list[Group]]:
    """Return the groups for `training` in their order, and those for `tuning`.

    Each epoch words the written rows anew, and draws and generates the others again.
    """
    random = Random(epoch.seed)
    paths = written.FOLDER.glob("**/*.toml" if epoch.is_anchored else "*.toml")
    files = [written.read(path) for path in sorted(paths)]
    facts = [fact for _, some in files for fact in some]
    own = [task for tasks, _ in files for task in tasks]
    held = [it for it in own if draw("tuning", it.name) < _TUNING_SHARE]
    held_facts = [it for it in facts if draw("tuning", it.sentence) < _TUNING_SHARE]
    facts = [it for it in facts if it not in held_facts]
    sets, paragraphs = public.training_tasks(data, random)
    prose = [it.state for task in own for it in task.rows if isinstance(it.state, str)]
    filler = paragraphs + [text for text in prose if len(text) > 300]
    reading = [row for row in sets[0].rows if isinstance(row.state, str)]
    makers: dict[str, Callable[[Random], Row]] = {
        "records": records.row,
        "events": events.row,
        "planted": lambda random: planted.row(facts, filler, random),
        "padded": lambda random: planted.padded(random.choice(reading), paragraphs, random),
        "commands": commands.row,
    }

    def generated(name: str, random: Random) -> list[Row]:
        return [makers[name](random) for _ in range(_ROWS[name])]

    drawn = [Task(it.name, random.sample(it.rows, _ROWS[it.name])) for it in sets]
    drawn += [Task(it, generated(it, random)) for it in ("records", "events", "planted", "padded")]
    trained = [task for task in own if task not in held] + drawn
    if epoch.is_anchored:
        trained = [_thinned(task, random) for task in trained]
    training = [it for task in trained for it in _visit(task.name, task.rows, epoch, random)]
    random.shuffle(training)
    apart, half = Random(epoch.seed), len(training) // 2
    for name in epoch.late:
        for group in _visit(name, generated(name, apart), replace(epoch, ordered=0.1), apart):
            training.insert(apart.randint(half, len(training)), group)

    found = Task("planted", [planted.row(held_facts, paragraphs, random) for _ in range(20)])
    tuning = [it for task in [*public.tuning_tasks(data), found] for it in _tuning(task, task.name)]
    for task in held:
        kind = "plain" if task.name.startswith("plain-") else "written"
        tuning += [*_tuning(task, kind), *_tuning_variants(task, random)]
    random.shuffle(tuning)
    return {"training": training, "tuning": tuning}
