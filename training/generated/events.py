"""Short accounts of who did what, with options and claims that differ from them in one word."""

from random import Random

from training.tasks import Question, Row, certain, choice

# fmt: off
_NAMES = ["Ana", "Ben", "Chloe", "Dev", "Emeka", "Fatima", "Greg", "Hana", "Ivan", "Jo", "Kenji",
          "Lucia", "the supplier", "the landlord", "the clinic", "the bank", "the school"]
_SLOTS = {
    "giver": _NAMES,
    "taker": _NAMES,
    "verb": ["sent", "sold", "lent", "returned", "showed", "promised", "offered"],
    "count": ["two", "three", "four", "five", "six", "ten", "12", "20", "21", "120"],
    "kind": ["red", "blue", "green", "new", "used", "large", "small", "signed", "damaged"],
    "things": ["chairs", "laptops", "tickets", "maps", "boxes", "keys", "lamps", "coats", "forms"],
    "day": ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"],
}
_FORMS = [
    "{giver} {verb} {count} {kind} {things} to {taker} on {day}",
    "on {day}, {giver} {verb} {count} {kind} {things} to {taker}",
    "{count} {kind} {things} were {verb} to {taker} by {giver} on {day}",
    "it was to {taker} that {giver} {verb} {count} {kind} {things}, on {day}",
]
_VERDICTS = [
    ("entailment", "contradiction", "neutral"),
    ("supported", "refuted", "not enough information"),
    ("true", "false", "cannot tell"),
    ("It follows from the first", "It conflicts with the first", "The first does not say"),
]
_UNSAID = ["for a birthday", "by courier", "without being asked", "after an argument",
           "before noon"]
# fmt: on


def _sentence(form: str, slots: dict[str, str]) -> str:
    text = form.format(**slots)
    return text[0].upper() + text[1:]


def _altered(slots: dict[str, str], random: Random) -> dict[str, str]:
    """The same but for one word, or with the two parties swapped."""
    if random.random() < 0.25:
        return slots | {"giver": slots["taker"], "taker": slots["giver"]}
    name = random.choice([it for it in _SLOTS if it != "verb"])
    return slots | {name: random.choice([it for it in _SLOTS[name] if it not in slots.values()])}


def row(random: Random) -> Row:
    """Return a choice between near copies, a check of a paraphrase, or a three-way inference."""
    slots = {name: random.choice(values) for name, values in _SLOTS.items()}
    slots["giver"], slots["taker"] = random.sample(_NAMES, 2)
    event, form = _sentence(random.choice(_FORMS), slots), random.choice(_FORMS)
    told, is_same, shape = _sentence(form, slots), random.random() < 0.5, random.random()
    other = told if is_same else _sentence(form, _altered(slots, random))
    if shape < 0.4:
        wrong = {_sentence(form, _altered(slots, random)) for _ in range(random.randint(1, 4))}
        ask = ["What happened?", "Which summary is accurate?", "Which statement is true?"]
        return Row(f"{event}.", [(choice(ask, sorted({told, *wrong})), certain(told))])
    if shape < 0.7:
        ask = ["Do these mean the same?", "Is the second a paraphrase of the first?"]
        question = Question("noul", ask, ["Do they differ in any fact?"])
        return Row({"first": f"{event}.", "second": f"{other}."}, [(question, certain(is_same))])
    follows, conflicts, is_open = verdicts = random.choice(_VERDICTS)
    claim, label = f"{other}.", follows if is_same else conflicts
    if random.random() < 0.33:
        claim, label = f"{told}, {random.choice(_UNSAID)}.", is_open
    ask = ["Both describe one event. How does the second relate to the first?", "Check the claim."]
    return Row({"record": f"{event}.", "claim": claim}, [(choice(ask, verdicts), certain(label))])
