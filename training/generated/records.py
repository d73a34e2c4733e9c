"""Records, with conditions, policies and tiers over their fields, amounts and dates."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from random import Random

from training.tasks import Json, Question, Row, Target, certain, choice

# fmt: off
_NUMBERS = {
    "amount": 5000, "total": 900, "age": 90, "retries": 12, "latency_ms": 3000, "seats": 200,
    "balance": 20000, "weight_kg": 60, "days_overdue": 120, "rating": 10, "disk_percent": 100,
    "temperature": 45, "quantity": 40, "credit_score": 850, "errors": 30, "price": 300,
}
_WORDS = {
    "status": ["open", "pending", "closed", "cancelled", "failed"],
    "plan": ["free", "basic", "pro", "enterprise"],
    "country": ["France", "Japan", "Brazil", "Canada", "Kenya", "India"],
    "environment": ["production", "staging", "test"],
    "channel": ["email", "phone", "chat", "web"],
    "role": ["admin", "editor", "viewer", "guest"],
    "payment": ["card", "invoice", "cash", "transfer"],
}
_FLAGS = ["verified", "insured", "signed", "archived", "encrypted", "paid", "flagged", "in_stock"]
_DATES = ["due_date", "start_date", "expiry_date", "delivery_date", "renewal_date"]
_DATE_FORMS = ["%Y-%m-%d", "%Y-%m-%d", "%d %B %Y", "%B %d, %Y", "%b %d %Y"]
_OUTCOMES = [("approve", "reject"), ("allow", "block"), ("escalate", "ignore"), ("ship", "hold")]
_QUEUES = ["red", "blue", "north", "south", "priority", "standard", "manual review", "tier 2"]
_THINGS = ["pens", "rice", "cable", "paint", "soap", "tape", "flour", "gloves", "nails", "tea"]
# fmt: on


@dataclass(frozen=True)
class _Condition:
    """A field's value, and something said of it."""

    field: str
    value: Json
    said: str
    denied: str
    holds: bool

    def __str__(self) -> str:
        return f"{self.subject} is {self.said}"

    @property
    def subject(self) -> str:
        return "it" if self.field in _FLAGS else f"the {self.field.replace('_', ' ')}"


def _near(value: int, most: int, random: Random) -> int:
    step = random.choice([0, 1, 2, *(random.randint(1, most // part + 1) for part in (2, 4, 10))])
    return max(1, value + random.choice([-step, step]))


def _condition(field: str, random: Random) -> _Condition:
    value: Json
    if field in _NUMBERS:
        limit = random.randint(2, _NUMBERS[field])
        limit = round(limit, random.choice([0, 1 - len(str(limit))]))
        value = _near(limit, _NUMBERS[field], random)
        said, denied, holds = random.choice([
            (f"over {limit}", f"{limit} or less", value > limit),
            (f"greater than {limit}", f"at most {limit}", value > limit),
            (f"at least {limit}", f"below {limit}", value >= limit),
            (f"{limit} or more", f"less than {limit}", value >= limit),
        ])  # fmt: skip
    elif field in _WORDS:
        one, other = random.sample(_WORDS[field], 2)
        value = random.choice([one, *_WORDS[field]])
        said, denied, holds = random.choice([
            (one, f"not {one}", value == one),
            (one, f"something other than {one}", value == one),
            (f"{one} or {other}", f"neither {one} nor {other}", value in (one, other)),
        ])  # fmt: skip
    elif field in _FLAGS:
        value = holds = random.random() < 0.5
        said = field.replace("_", " ")
        denied = f"not {said}"
    else:
        day = date(2022, 1, 1) + timedelta(random.randint(0, 2000))
        days = random.choice([-1, 1]) * random.randint(1, random.choice([5, 40, 400]))
        value = (day + timedelta(days)).strftime(random.choice(_DATE_FORMS))
        named = day.strftime(random.choice(_DATE_FORMS))
        said, denied, holds = f"after {named}", f"before {named}", days > 0
    if random.random() < 0.4:
        said, denied, holds = denied, said, not holds
    return _Condition(field, value, said, denied, holds)


def _conditions(random: Random) -> list[_Condition]:
    fields = random.sample([*_NUMBERS, *_WORDS, *_FLAGS, *_DATES], random.randint(3, 7))
    return [_condition(field, random) for field in fields]


def _record(conditions: list[_Condition], random: Random) -> Json:
    record = {it.field: it.value for it in random.sample(conditions, len(conditions))}
    shape = random.random()
    if shape < 0.6:
        return record
    if shape < 0.75:
        return " ".join(f"{field}={value}" for field, value in record.items())
    return " ".join(
        f"It is {'' if value else 'not '}{field}."
        if field in _FLAGS
        else f"The {field} is {value}."
        for field, value in record.items()
    ).replace("_", " ")


def _direct(random: Random) -> Row:
    one, two, three, *_ = conditions = _conditions(random)
    asked: list[tuple[Question, Target]] = []
    for it in (one, two):
        ask = [f"Is {it.subject} {it.said}?", f"{str(it).capitalize()}."]
        asked.append((Question("noul", ask, [f"Is {it.subject} {it.denied}?"]), certain(it.holds)))
    wording, holds = random.choice([
        (f"Is it true that {two} and {three}?", two.holds and three.holds),
        (f"Is at least one of these true: {two}; {three}?", two.holds or three.holds),
        (f"Flag it if {one} or {three}. Should it be flagged?", one.holds or three.holds),
    ])  # fmt: skip
    return Row(_record(conditions, random), [*asked, (Question("noul", [wording]), certain(holds))])


def _policy(random: Random) -> Row:
    one, two, three, *_ = conditions = _conditions(random)
    do, do_not = random.choice(_OUTCOMES)
    rules: list[tuple[str, Callable[[bool], bool]]] = [
        (f"{do} only if {one}", lambda first: first),
        (f"{do} if {one} and {two}", lambda first: first and two.holds),
        (f"{do} if {one} or {two}", lambda first: first or two.holds),
        (f"{do} if {one}, unless {two}", lambda first: first and not two.holds),
        (
            f"{do} when {one} and {two} and {three}",
            lambda first: first and two.holds and three.holds,
        ),
    ]
    rule, decide = random.choice(rules)
    rule = f"We {rule}. Otherwise we {do_not}."
    is_missing = random.random() < 0.25
    record = _record(conditions[is_missing:], random)
    state, lead = random.choice([({"policy": rule, "case": record}, ""), (record, f"{rule} ")])
    if not is_missing and random.random() < 0.6:
        question = Question("noul", [f"{lead}Should we {do}?"], [f"{lead}Should we {do_not}?"])
        return Row(state, [(question, certain(decide(one.holds)))])
    unknown = random.choice(["cannot tell", "ask for the missing detail", "not enough information"])
    question = choice([f"{lead}What do we do?"], [do, do_not, unknown])
    is_open = is_missing and decide(True) != decide(False)
    label = unknown if is_open else do if decide(one.holds) else do_not
    return Row(state, [(question, certain(label))])


def _routing(random: Random) -> Row:
    conditions = _conditions(random)
    *queues, rest = random.sample(_QUEUES, random.randint(3, 4))
    rules = list(zip(conditions, queues, strict=False))
    steps = " ".join(f"{n}. If {it}: {queue}." for n, (it, queue) in enumerate(rules, 1))
    ask = f"The first rule that matches decides. {steps} Otherwise: {rest}. Where does this go?"
    label = next((queue for it, queue in rules if it.holds), rest)
    return Row(_record(conditions, random), [(choice([ask], [*queues, rest]), certain(label))])


def _tiers(random: Random) -> Row:
    conditions = [_condition(random.choice(list(_NUMBERS)), random), _condition("plan", random)]
    field, value = conditions[0].field, conditions[0].value
    cuts = sorted(random.sample(range(2, _NUMBERS[field], 2), random.randint(2, 4)))
    middle = [f"{low} to {high - 1}" for low, high in pairwise(cuts)]
    levels = [f"under {cuts[0]}", *middle, f"{cuts[-1]} or more"]
    question = Question("score", [f"Which band is {conditions[0].subject} in?"], levels=[levels])
    return Row(_record(conditions, random), [(question, certain(sum(value >= it for it in cuts)))])


def _items(random: Random) -> Row:
    """Sums are often beyond the model, which teaches it to doubt them."""
    names = random.sample(_THINGS, random.randint(2, 6))
    prices = dict(zip(names, random.sample(range(2, 120), len(names)), strict=True))
    counts = {name: random.choice([1, 1, random.randint(2, 9)]) for name in names}
    total = sum(prices[name] * counts[name] for name in names)
    budget, limit = _near(total, total, random), _near(max(prices.values()), 80, random)
    extreme, pick = random.choice([("highest", max), ("lowest", min)])
    which = choice([f"Which has the {extreme} unit price?"], names)
    over = Question(
        "noul", [f"Does it all come to more than {budget}?"], [f"Would {budget} pay for it?"]
    )
    some = Question(
        "noul", [f"Is any unit price over {limit}?"], [f"Is no unit price over {limit}?"]
    )
    totals = sorted({total, *(_near(total, total // 4, random) for _ in range(3))})
    exact = choice(["What is the total?"], map(str, totals))
    asked = [
        (which, certain(pick(names, key=prices.__getitem__))),
        (some, certain(max(prices.values()) > limit)),
        random.choice([(over, certain(total > budget)), (exact, certain(str(total)))]),
    ]
    lines = [{"item": it, "quantity": counts[it], "unit_price": prices[it]} for it in names]
    text = "; ".join(f"{counts[it]} x {it} at {prices[it]}" for it in names)
    return Row(random.choice([lines, text]), asked)


def _interval(random: Random) -> Row:
    start, allowed = date(2023, 1, 1) + timedelta(random.randint(0, 1200)), random.randint(3, 90)
    days, form = _near(allowed, 2 * allowed, random), random.choice(_DATE_FORMS)
    began, ended = random.choice([("opened", "answered"), ("billed", "paid"), ("lost", "reported")])
    state = {began: start.strftime(form), ended: (start + timedelta(days)).strftime(form)}
    ask, late = f"Was it {ended} within {allowed} days?", f"Did it take over {allowed} days?"
    return Row(state, [(Question("noul", [ask], [late]), certain(days <= allowed))])


def row(random: Random) -> Row:
    """Return a row of any of these kinds."""
    kinds = [_direct, _policy, _routing, _tiers, _items, _interval]
    return random.choices(kinds, [5, 7, 2, 2, 2, 2])[0](random)
