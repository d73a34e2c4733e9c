"""Plant sentences in 20,000 tokens of prose, and ask for each with and without them."""

from collections.abc import Sequence

from benchmarks.accuracy.prepare import GITHUB, read
from benchmarks.accuracy.public import SETS
from benchmarks.daily.runs import arguments, folder, jet, write
from benchmarks.learning.results import save

#: A little over 20,000 tokens of the default model.
CHARACTERS = 80_000
WINDOW_TOKENS = 128
#: Each question's sentence. They are spread evenly, from the very start to the very end.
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
}


def paragraphs(passages: Sequence[str]) -> list[str]:
    kept: list[str] = []
    while sum(map(len, kept)) < CHARACTERS:
        kept.append(passages[len(kept)])
    return kept


def planted(clean: Sequence[str]) -> str:
    """Each sentence joins a paragraph, so that nothing sets it apart."""
    first, *others = PLANTED.values()
    parts = [f"{first} {clean[0]}", *clean[1:]]
    for number, sentence in enumerate(others, 1):
        parts[(len(parts) - 1) * number // len(others)] += f" {sentence}"
    return "\n\n".join(parts)


def main() -> None:
    args = arguments(__doc__).parse_args()
    boolq = SETS["boolq"]
    rows = boolq.split(*(read("boolq", it, args.data, GITHUB) for it in boolq.sources))["report"]
    clean = paragraphs([str(row.state) for row in rows])
    texts = [planted(clean), "\n\n".join(clean)]
    questions = {text: {"type": "noul", "instructions": text} for text in PLANTED}
    requests = ({"state": text, "questions": questions} for text in texts)
    path = write(folder(args) / "windows.jsonl", requests)
    flags = ["--model", args.model, "--windows", WINDOW_TOKENS]
    with_them, without = (it["answers"] for it in jet(args, "judge", "-i", path, *flags))
    for question, sentence in PLANTED.items():
        start, end = with_them[question]["x_span"]
        found = {
            "place": texts[0].index(sentence) / len(texts[0]),
            "with": with_them[question]["noul"],
            "is_in_span": sentence in texts[0][start:end],
            "without": without[question]["noul"],
            "span_without": without[question]["x_span"],
        }
        save(args.results, "windows", args.model, question, found)


if __name__ == "__main__":
    main()
