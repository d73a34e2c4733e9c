"""Jobs of thousands of rows, as their sources give them: with repeats, and no class raised."""

from collections.abc import Callable
from pathlib import Path

from jet_client import choice, noul

from .public import banking77, sms_spam
from .rows import Row, shuffled

#: So many of banking77's training rows are reported. Settings are chosen on the others.
REPORTED = 5000
#: An intent has the first topic that one of these words is in its name for.
TOPICS = {
    "refunds": ["refund"],
    "currency exchange": ["exchange", "currenc"],
    "top-ups": ["top_up", "topping"],
    "fees": ["charge"],
    "cash withdrawals": ["cash_withdrawal", "cash_received", "atm"],
    "transfers": ["transfer", "beneficiary", "receiving_money", "deposit"],
    "payments": ["payment", "_pay"],
    "identity checks": ["verify"],
    "cards": ["card", "pin", "contactless"],
    "the account": [""],
}


def _banking(data: Path | None, tuning: bool) -> list[Row]:
    rows = shuffled(banking77(data, "train"))
    return rows[REPORTED:] if tuning else rows[:REPORTED]


def cards(data: Path | None, tuning: bool = False) -> list[Row]:
    question = noul("Is this message about a card?")
    return [Row(row.state, question, "card" in row.label) for row in _banking(data, tuning)]


def topics(data: Path | None, tuning: bool = False) -> list[Row]:
    def topic(intent: str) -> str:
        return next(it for it, words in TOPICS.items() if any(word in intent for word in words))

    question = choice("What is this message about?", sorted(TOPICS))
    return [Row(row.state, question, topic(row.label.lower())) for row in _banking(data, tuning)]


JOBS: dict[str, Callable[[Path | None], list[Row]]] = {
    "sms_spam": lambda data: list(sms_spam(data)),
    "banking_cards": cards,
    "banking_topics": topics,
}
