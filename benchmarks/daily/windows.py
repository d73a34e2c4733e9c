"""Plant a sentence in each of many texts, and ask for it and for one that is absent."""

import argparse
import itertools
import re
from collections.abc import Iterator
from statistics import fmean

from benchmarks.accuracy.prepare import splits
from benchmarks.daily.runs import answers, arguments, judged
from benchmarks.learning.results import Json, save

#: Of BoolQ's passages, in the default model's tokens.
CHARACTERS_IN_A_TOKEN = 3.8
#: By name: the tokens of a text, those of a window, and the number of texts.
SETTINGS = {
    "500": (500, None, 48),
    "2000": (2000, None, 32),
    "2000/128": (2000, 128, 32),
    "2000/512": (2000, 512, 32),
}
#: Each question's sentence. They are model-written, and none was trained on.
PLANTED = {
    "Does the text give away a password?": "The password for the admin account is tulip-42.",
    "Does anyone in the text ask for a refund?": "Please refund my order, it arrived broken.",
    "Does the text mention a gas leak?": "A gas leak was reported in the basement this morning.",
    "Does the text set a penalty for late delivery?": (
        "The supplier pays 2% for each week of delay."
    ),
    "Does the text say that a meeting is cancelled?": (
        "Thursday's budget meeting has been called off."
    ),
    "Does the text warn of a peanut allergy?": "Note that Ana is severely allergic to peanuts.",
    "Has someone lost a passport?": "Omar cannot find his passport anywhere.",
    "Does it say that a printer is broken?": "The printer on the third floor no longer works.",
    "Does anyone apologise for a late reply?": "Sorry that it took me so long to write back.",
    "Is a discount code given?": "Enter SPRING15 at the checkout to save 15%.",
    "Does the text say that the rent will go up?": "From June the flat will cost 80 more a month.",
    "Was a parcel left with a neighbour?": "Nobody was in, so we handed your package in next door.",
    "Does the text mention a failed backup?": "Last night's backup stopped with an error.",
    "Is a dog missing?": "Our spaniel ran off on Sunday and has not come home.",
    "Does someone offer a lift to the airport?": "I can drive you to the airport if you like.",
    "Does it forbid feeding the ducks?": "Visitors must not give bread to the ducks.",
}


def requests(sentences: Iterator[str], tokens: int, count: int) -> Iterator[tuple[Json, str]]:
    """Each with its sentence. The places run evenly from the very start to the very end."""
    questions = list(PLANTED)
    for number in range(count):
        parts: list[str] = []
        while sum(map(len, parts)) < tokens * CHARACTERS_IN_A_TOKEN:
            parts.append(next(sentences))
        present, absent = (questions[(number + shift) % len(questions)] for shift in (0, 7))
        parts.insert(len(parts) * number // (count - 1), f"{PLANTED[present]} ")
        asked = {"present": present, "absent": absent}
        nouls = {name: {"type": "noul", "instructions": text} for name, text in asked.items()}
        yield {"state": "".join(parts).strip(), "questions": nouls}, PLANTED[present]


def measure(args: argparse.Namespace, name: str, passages: list[str]) -> Json:
    tokens, window, count = SETTINGS[name]
    sentences = (it for text in passages for it in re.split(r"(?<=\. )", f"{text}\n\n"))
    asked, planted = zip(*requests(itertools.cycle(sentences), tokens, count), strict=True)
    flags = ["--windows", window] if window else []
    found = answers(judged(args, f"planted-{tokens}-{window}", asked, *flags))
    rights = [(it["present"]["noul"] >= 0.5, it["absent"]["noul"] < 0.5) for it in found]
    spans = (slice(*it["present"].get("x_span", [None])) for it in found)
    places = zip(asked, planted, spans, strict=True)
    return {
        "texts": count,
        "found": fmean(present for present, _ in rights),
        "rightly_absent": fmean(absent for _, absent in rights),
        "both": fmean(map(all, rights)),
        "in_span": fmean(sentence in it["state"][span] for it, sentence, span in places),
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    args = parser.parse_args()
    passages = [str(row.state) for row in splits("boolq", args.data)["report"]]
    for name in args.settings:
        save(args.results, "windows", args.model, name, measure(args, name, passages))


if __name__ == "__main__":
    main()
