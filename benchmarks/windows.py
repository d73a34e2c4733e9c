"""Plant a sentence in each of many texts, and ask for it and for one that is absent."""

import itertools
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from statistics import fmean

from jet_client import noul

from .results import Json, Measured, Results
from .runner import DEFAULT_MODEL, Runner
from .tables import Table, joined
from .tasks import splits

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


def _planted(passages: list[str], tokens: int, count: int) -> Iterator[tuple[Json, str]]:
    """Each request with its sentence. The places run evenly from the very start to the very end."""
    questions = list(PLANTED)
    sentences = itertools.cycle(
        it for one in passages for it in re.split(r"(?<=\. )", f"{one}\n\n")
    )
    for number in range(count):
        parts: list[str] = []
        while sum(map(len, parts)) < tokens * CHARACTERS_IN_A_TOKEN:
            parts.append(next(sentences))
        present, absent = (questions[(number + shift) % len(questions)] for shift in (0, 7))
        parts.insert(len(parts) * number // (count - 1), f"{PLANTED[present]} ")
        asked = {"present": noul(present), "absent": noul(absent)}
        yield {"state": "".join(parts).strip(), "questions": asked}, PLANTED[present]


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))


def measure(args: Namespace, jet: Runner) -> Measured:
    passages = [row.state for row in splits("boolq", args.data)["report"]]
    for tokens, window, count in (SETTINGS[name] for name in args.settings):
        asked, planted = zip(*_planted(passages, tokens, 2 if args.smoke else count), strict=True)
        flags = ["--windows", window] if window else []
        found = jet.answers(f"planted-{tokens}-{window}", asked, *flags)
        rights = [(it["present"]["noul"] >= 0.5, it["absent"]["noul"] < 0.5) for it in found]
        spans = (slice(*it["present"].get("x_span", [None])) for it in found)
        places = zip(asked, planted, spans, strict=True)
        figures = {
            "texts": len(asked),
            "found": fmean(present for present, _ in rights),
            "rightly_absent": fmean(absent for _, absent in rights),
            "both": fmean(map(all, rights)),
            "in_span": fmean(sentence in it["state"][span] for it, sentence, span in places),
        }
        yield {"model": jet.model, "tokens": tokens, "window": window}, figures


def tables(results: Results) -> dict[str, Table]:
    rows = []
    for it in results.load("windows"):
        rows.append({"tokens": it["tokens"], "`--windows`": it["window"], "texts": it["texts"]})
        if it["model"] == DEFAULT_MODEL:
            rows[-1] |= {"yes if planted": it["found"], "no if absent": it["rightly_absent"]}
            rows[-1]["sentence in `x_span`"] = it["window"] and it["in_span"]
        rows[-1][f"both right, `{it['model']}`"] = it["both"]
    return {"windows": joined(rows, "tokens", "`--windows`")}
