"""The public sets as tasks: those that are trained on, in many wordings, and those for tuning."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

from benchmarks import learning
from benchmarks.tasks import public, rows, splits
from training.tasks import Json, Question, Row, Task, certain, choice

#: The public ones have licences that are unclear or restricted, so they are not trained on.
TUNING = ("everyday", "sms_spam", "arc_easy", "moderation", "topic_languages", "similarity")
_TUNING_ROWS = 150
_ROWS_OF_AN_INTENT = 40

_SENTIMENT = Question(
    "score",
    ["What is the sentiment of this review?", "How positive is this?", "Rate the sentiment."],
    levels=[
        public.SENTIMENTS,
        ["1 star", "2 stars", "3 stars", "4 stars", "5 stars"],
        ["terrible", "bad", "neither good nor bad", "good", "excellent"],
    ],
)
_POLARITY = choice(
    ["Sentiment?", "What is the tone of this sentence?", "How does the reviewer feel?"],
    ["negative", "neutral", "positive"],
)
_INTENT = ["What is the customer's intent?", "What does the user want?", "Classify the message."]
_EMOTION = ["What does the writer express?", "Which emotion is this?", "What is the main feeling?"]
_BEST = ["Which answer is best?", "Pick the most likely answer.", "Answer the question."]
_IS_RIGHT = Question(
    "noul",
    [
        "Is the answer right?",
        "Is this a sensible answer to the question?",
        "The answer is correct.",
    ],
    ["Is the answer wrong?", "Is this a poor answer to the question?"],
)


def _as_asked(row: rows.Row) -> Row:
    """A benchmark's row in its own wording."""
    asked: Json = row.question
    question = Question(asked["type"], [asked["instructions"]])
    if question.type == "choice":
        question.options = {key: text or "" for key, text in asked["criteria"].items()}
    elif question.type == "score":
        question.levels = [asked["criteria"]]
    return Row(row.state, [(question, certain(row.label))])


def _unreported(name: str, data: Path | None) -> list[rows.Row]:
    """The rows of a set that no benchmark uses."""
    used = {str(row.state) for split in splits(name, data).values() for row in split}
    read = public.boolq if name == "boolq" else public.vader_amazon
    return [row for row in rows.without_repeats(read(data)) if row.state not in used]


def _reading(passages: Sequence[rows.Row], random: Random) -> Iterator[Row]:
    """BoolQ, and its questions beside passages that do not settle them."""
    for row in passages:
        asked = str(row.question["instructions"])
        shape = random.random()
        if shape < 0.6:
            yield _as_asked(row)
        elif shape < 0.75:
            ask = [
                "Going by the passage, is the answer yes?",
                "Does the passage say that it is so?",
            ]
            question = Question("noul", ask, ["Going by the passage, is the answer no?"])
            yield Row({"question": asked, "passage": row.state}, [(question, certain(row.label))])
        else:
            unsaid = random.choice(["not enough information", "cannot tell", "it does not say"])
            question = choice([asked], ["yes", "no", unsaid])
            yield Row(row.state, [(question, certain("yes" if row.label else "no"))])
            if random.random() < 0.4:
                yield Row(random.choice(passages).state, [(question, certain(unsaid))])


def _sentiment(row: rows.Row) -> Row:
    level = int(row.label)
    polarity = list(_POLARITY.options)[(level > 1) + (level > 2)]
    return Row(row.state, [(_SENTIMENT, certain(level)), (_POLARITY, certain(polarity))])


def _emotion_present(row: rows.Row) -> Row:
    name = str(row.question["instructions"]).removesuffix("?").split()[-1]
    ask = [f"Does the writer express {name}?", f"Is there {name} in this?", f"This shows {name}."]
    opposite = [f"Is this free of {name}?", f"Does the writer express no {name}?"]
    return Row(row.state, [(Question("noul", ask, opposite), certain(row.label))])


def _reworded(row: rows.Row, ask: list[str]) -> Row:
    reworded = _as_asked(row)
    reworded.asked[0][0].ask = ask
    return reworded


def _answered(row: rows.Row, random: Random) -> Row:
    """A multiple-choice row, or else one of its answers to check."""
    asked: Json = row.question
    is_the_state = asked["instructions"] == _BEST[0]
    if random.random() < 0.7:
        return _reworded(row, _BEST) if is_the_state else _as_asked(row)
    wrong = [key for key in asked["criteria"] if key != row.label]
    key = random.choice([row.label, random.choice(wrong)])
    state = {"question": row.state}
    if not is_the_state:
        state = {"context": row.state, "question": asked["instructions"]}
    return Row(state | {"answer": asked["criteria"][key]}, [(_IS_RIGHT, certain(key == row.label))])


def _world_fact(row: rows.Row, random: Random) -> Row:
    if random.random() < 0.5:
        return _reworded(row, ["Is the answer to this question yes?", "Is it so?", "Yes or no?"])
    return Row("", [(Question("noul", [str(row.state)]), certain(row.label))])


def _banking(data: Path | None) -> Iterator[Row]:
    """Only the intents that are not reported on, and none of the rows that `jet learn` is."""
    learned = {row.state for part in learning.load("banking77", data) for row in part}
    by_intent: defaultdict[str, list[object]] = defaultdict(list)
    every = public.banking77(data, "train")
    reported = public.held_out_intents(every)
    for row in rows.shuffled(every, "train"):
        if row.label not in reported and row.state not in learned:
            by_intent[str(row.label)].append(row.state)
    question = choice(_INTENT, by_intent)
    for intent, states in by_intent.items():
        yield from (Row(it, [(question, certain(intent))]) for it in states[:_ROWS_OF_AN_INTENT])


def _several_intents(data: Path | None) -> Iterator[Row]:
    """The folds of NLU++ that the benchmark of tags does not report."""
    fitted = [row for fold in public.nlupp_tags(data)[: public.FITTED_FOLDS] for row in fold]
    asked = fitted[0].question
    question = Question("tags", [asked["instructions"], "Intents"], options=asked["criteria"])
    return (Row(it.state, [(question, dict.fromkeys(it.label, 1.0))]) for it in fitted)


def training_tasks(data: Path | None, random: Random) -> tuple[list[Task], list[str]]:
    """Return the tasks, and paragraphs to plant sentences in."""

    def of(name: str) -> list[rows.Row]:
        return splits(name, data)["report"]

    passages = _unreported("boolq", data)
    tasks = {
        "boolq": _reading(passages, random),
        "vader_amazon": map(_sentiment, _unreported("vader_amazon", data)),
        "emotion_present": map(_emotion_present, of("emotion_present")),
        "emotion_which": (_reworded(row, _EMOTION) for row in of("emotion_which")),
        "common_sense": (_answered(row, random) for row in of("common_sense")),
        "social": (_answered(row, random) for row in of("social")),
        "world_facts": (_world_fact(row, random) for row in of("world_facts")),
        "banking77": _banking(data),
        "nlupp": _several_intents(data),
    }
    return [Task(name, list(it)) for name, it in tasks.items()], [str(r.state) for r in passages]


def tuning_tasks(data: Path | None) -> Iterator[Task]:
    """Yield the tasks that settings are chosen on, without the rows that the docs report."""
    for name in TUNING:
        found = splits(name, data)
        chosen = found["tune"] + found.get("fit", []) if "tune" in found else found["report"]
        yield Task(name, [_as_asked(row) for row in chosen[:_TUNING_ROWS]])
