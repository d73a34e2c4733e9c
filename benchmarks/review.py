"""Count the rows that `--review` marks, and the wrong answers among them."""

import csv
import io
from argparse import ArgumentParser, Namespace

from .results import Measured, Results
from .runner import Runner, winner
from .tables import Table
from .tasks import splits
from .tasks.rows import by_question

_ROWS = 150
_COUNTS = ("rows", "marked", "wrong", "wrong_and_marked")


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--split", choices=["tune", "report"], default="report")


def measure(args: Namespace, jet: Runner) -> Measured:
    for name in ("everyday", "sms_spam", "vader_amazon"):
        rows = splits(name, args.data)[args.split][: args.limit or _ROWS]
        run = f"review-{name}-{args.split}", [row.request() for row in rows]
        saved, answers, marked = jet.judge(*run), jet.answers(*run), set()
        wrong = {n for n, row in enumerate(rows) if winner(answers[n]["q"]) != row.label}
        # Each question needs a table of its own.
        for some in by_question(rows):
            states = jet.write("states", ({"state": row.state} for row in some.values()))
            questions = jet.write("questions", [{"q": rows[min(some)].question}])
            files = ["--input", states, "--questions", questions, "--answers", saved]
            table = csv.DictReader(io.StringIO(jet.run("judge", *files, "--review")))
            marked |= {number for number, it in zip(some, table, strict=True) if it["check"]}
        counts = map(len, [rows, marked, wrong, wrong & marked])
        yield {"model": jet.model, "task": name}, dict(zip(_COUNTS, counts, strict=True))


def tables(results: Results) -> dict[str, Table]:
    names, records = ("model", "task", *_COUNTS), results.load("review")
    return {"review": [{name.replace("_", " "): it[name] for name in names} for it in records]}
