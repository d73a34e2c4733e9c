"""Puts a labelled question in one of the many ways that a user might."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from training.tasks import Json, Question, Target

_NOUNS = (
    "writer|author|customer|user|sender|reviewer|text|message|command|review|post|comment|reply"
    "|answer|email|ticket|log|line|call|agent|assistant|patient|person|speaker|request|statement"
)
_AUXILIARY = "Is|Are|Was|Were|Does|Do|Did|Has|Have|Will|Would"
_SUBJECT = rf"(?:the|this) (?:{_NOUNS})|it|they|this(?= (?:an?|about) | \w+\?)"
_SIMPLE_QUESTION = re.compile(rf"({_AUXILIARY}) ({_SUBJECT}) ([^.?:]+\?)")
#: With any of these, putting in a "not" need not reverse the answer.
_HARD_TO_NEGATE = re.compile(r"\b(or|and|any\w*|some\w*|not|no|never|only|all|still|true)\b|n't")
_CATCH_ALL = re.compile(
    r"other|none|neither|neutral|not |no_|cannot|unknown|unclear|else|scope", re.I
)
_NONE_OF_THESE = ["none of these", "other", "none of the above", "something else", "None"]
_YES_AND_NO = [("yes", "no"), ("true", "false"), ("Yes", "No"), ("correct", "incorrect")]
_MOST_TAGS = 5


@dataclass(frozen=True)
class Worded:
    """A question as Jet takes it, with the right probabilities for each prompt that it becomes."""

    question: Json
    targets: list[list[float]]
    #: An earlier question of its group, whose answer this must repeat or, if it differs, reverse.
    anchor: "Worded | None" = None


def _noul(instructions: str, yes: float, criteria: Json = None) -> Worded:
    question = {"type": "noul", "instructions": instructions or None, "criteria": criteria}
    return Worded({key: it for key, it in question.items() if it}, [[yes, 1 - yes]])


def _choice(instructions: str, criteria: dict[str, str], target: Target) -> Worded:
    question = {"type": "choice", "instructions": instructions, "criteria": _nulls(criteria)}
    return Worded(question, [[target.get(key, 0.0) for key in criteria]])


def _score(instructions: str, levels: list[str], shares: list[float]) -> Worded:
    return Worded({"type": "score", "instructions": instructions, "criteria": levels}, [shares])


def _tags(instructions: str, criteria: dict[str, str], target: Target) -> Worded:
    question = {"type": "tags", "instructions": instructions, "criteria": _nulls(criteria)}
    return Worded(question, [[target.get(key, 0), 1 - target.get(key, 0)] for key in criteria])


def _nulls(criteria: dict[str, str]) -> dict[str, str | None]:
    return {key: text or None for key, text in criteria.items()}


def plain(question: Question, target: Target) -> Worded:
    """Return the question in its first wording."""
    ask = question.ask[0]
    if question.type == "noul":
        return _noul(ask, target.get("true", 0.0))
    if question.type == "score":
        return _score(ask, question.levels[0], [target.get(it, 0.0) for it in question.answers()])
    return (_tags if question.type == "tags" else _choice)(ask, question.options, target)


def negated(wording: str, random: Random) -> str | None:
    """Return a wording with the reverse answer, where one can be made by rule."""
    simple = _SIMPLE_QUESTION.fullmatch(wording)
    if simple and not _HARD_TO_NEGATE.search(wording) and random.random() < 0.8:
        return f"{simple[1]} {simple[2]} {random.choice(['not', 'not', 'NOT'])} {simple[3]}"
    if re.fullmatch(r"(The|This|It|There) [^.?]+\.", wording):
        forms = ["Is it false that {}?", "It is not the case that {}.", "Is it untrue that {}?"]
        return random.choice(forms).format(wording[0].lower() + wording[1:-1])
    if wording.endswith("?") and random.random() < 0.3:
        forms = ['Is the answer to "{}" no?', "Would it be wrong to say yes to this: {}"]
        return random.choice(forms).format(wording)
    return None


def both_ways(question: Question, target: Target, random: Random) -> list[Worded]:
    """Return a yes-or-no question and its reverse, or nothing if it has none."""
    ask, yes = random.choice(question.ask), target.get("true", 0.0)
    if question.type != "noul":
        return []
    by_rule = negated(ask, random)
    reverses = question.opposite + ([by_rule] if by_rule else [])
    return [_noul(ask, yes), _noul(random.choice(reverses), 1 - yes)] if reverses else []


def _vary_noul(question: Question, target: Target, random: Random) -> Worded:
    ask, yes = random.choice(question.ask), target.get("true", 0.0)
    sides = {"true": question.yes, "false": question.no}
    if question.opposite and random.random() < 0.35:
        ask, yes = random.choice(question.opposite), 1 - yes
        sides = {"true": question.no, "false": question.yes}
    elif not question.yes and random.random() < 0.2 and (reverse := negated(ask, random)):
        return _noul(reverse, 1 - yes)
    elif re.fullmatch(r"(The|This|It|There) [^.?]+\.", ask) and random.random() < 0.25:
        ask = f"Is it true that {ask[0].lower()}{ask[1:-1]}?"
    is_described, shape = all(sides.values()), random.random()
    if shape < 0.1:
        keys = random.choice(_YES_AND_NO)
        texts = sides.values() if is_described and shape < 0.06 else ("", "")
        return _choice(ask, dict(zip(keys, texts, strict=True)), {keys[0]: yes, keys[1]: 1 - yes})
    if is_described and shape < 0.5:
        return _noul("" if shape < 0.14 else ask, yes, sides)
    if shape < 0.56:
        side = random.choice(list(sides))
        return _noul(ask, yes, {side: sides[side]} if sides[side] else None)
    return _noul(ask, yes)


def _styled(options: dict[str, str], random: Random) -> dict[str, str]:
    """Descriptions are left out only where the keys can stand alone."""
    are_words = all(len(key) > 2 and not re.search(r"\d", key) for key in options)
    shape = random.random()
    if not are_words or shape < 0.45:
        return options
    if shape < 0.6:
        return {key: f"{key}: {text}" if text else "" for key, text in options.items()}
    cases: list[Callable[[str], str]] = [str, str, str.capitalize, str.title, str.lower]
    restyle = random.choice(cases)
    return {key: restyle(key.replace("_", " ")) for key in options}


def _some(options: dict[str, str], target: Target, count: int, random: Random) -> dict[str, str]:
    wrong = [key for key in options if key not in target]
    dropped = random.sample(wrong, min(len(wrong), max(0, len(options) - count)))
    return {key: text for key, text in options.items() if key not in dropped}


def _about_one(ask: str, options: dict[str, str], target: Target, random: Random) -> Worded:
    key = random.choice(random.choice([list(target) or list(options), list(options)]))
    name, yes = options[key] or key.replace("_", " "), target.get(key, 0.0)
    if name.endswith("?"):
        return _noul(name.capitalize(), yes)
    if random.random() < 0.25:
        return _noul(f'{ask} Is "{name}" a wrong answer?', 1 - yes)
    return _noul(
        random.choice(['{} Is "{}" right?', "{}\nDoes this fit: {}?"]).format(ask, name), yes
    )


def _vary_choice(question: Question, target: Target, random: Random) -> Worded:
    ask, options = random.choice(question.ask), _styled(question.options, random)
    has_catch_all = any(_CATCH_ALL.search(f"{key} {text}") for key, text in options.items())
    shape = random.random()
    if shape < 0.08 and not any(map(_CATCH_ALL.search, target)):
        return _about_one(ask, options, target, random)
    if shape < 0.12 and not has_catch_all:
        return _tags(ask, _some(options, target, 3, random), target)
    if shape < 0.3 or len(options) > 16:
        count = random.randint(2, len(options)) if len(options) > 2 else 2
        options = _some(options, target, min(count, 16), random)
    if not has_catch_all and len(options) > 2 and random.random() < 0.15:
        none = random.choice(_NONE_OF_THESE)
        if len(target) == 1 and random.random() < 0.4:
            options = {key: text for key, text in options.items() if key not in target}
            target = {none: 1.0}
        options = options | {none: ""}
    return _choice(ask, options, target)


def _vary_score(question: Question, target: Target, random: Random) -> Worded:
    ask, levels = random.choice(question.ask), random.choice(question.levels)
    shares, shape = [target.get(it, 0.0) for it in question.answers()], random.random()
    are_words = not re.search(r"\d", "".join(levels) + ask)
    if shape < 0.12:
        return _choice(ask, dict(zip(question.answers(), levels, strict=True)), target)
    if shape < 0.2 and are_words:
        numbers = [str(level + 1) for level in range(len(levels))]
        return _score(
            f'{ask} 1 is "{levels[0]}" and {len(levels)} is "{levels[-1]}".', numbers, shares
        )
    if shape < 0.25 and are_words:
        return _score(ask, [f"{n}: {text}" for n, text in enumerate(levels, 1)], shares)
    return _score(ask, levels, shares)


def _vary_tags(question: Question, target: Target, random: Random) -> Worded:
    ask, options = random.choice(question.ask), _styled(question.options, random)
    if random.random() < 0.15:
        return _about_one(ask, options, target, random)
    return _tags(ask, _some(options, target, max(_MOST_TAGS, len(target) + 2), random), target)


def varied(question: Question, target: Target, random: Random) -> Worded:
    """Return any wording, with or without descriptions, and perhaps as another type."""
    vary = {"noul": _vary_noul, "choice": _vary_choice, "score": _vary_score, "tags": _vary_tags}
    worded = vary[question.type](question, target, random)
    if (ask := worded.question.get("instructions")) and random.random() < 0.06:
        worded.question["instructions"] = ask.lower().rstrip("?.")
    return worded


def as_long_list(question: Question, targets: list[Target], random: Random) -> list[Worded]:
    """Return one wording of a long list for several rows, so that they share it."""
    right = {key: 1.0 for target in targets for key in target}
    count = random.randint(17, len(question.options))
    options = _some(_styled(question.options, random), right, count, random)
    ask = random.choice(question.ask)
    return [_choice(ask, options, target) for target in targets]
