"""Seeded, made-up customer messages and images, and questions about them."""

import base64
import itertools
import random
import struct
import zlib

from jet_client import choice, noul, score

_THINGS = (
    "debit card", "credit card", "bank transfer", "cash withdrawal", "standing order",
    "savings account", "mortgage", "loan", "overdraft", "cheque", "salary payment",
    "travel insurance",
)  # fmt: skip
_INTENTS = (
    "cancel {}", "{} declined", "{} fee", "change {} limit", "{} still pending", "unknown {}",
    "{} help",
)  # fmt: skip
_OPENINGS = (
    "Yesterday", "On Monday", "Last week", "This morning", "While abroad", "Two days ago",
    "After the update", "At the weekend", "In March", "Once again", "Late last night",
    "Since moving house", "For the third time", "During lunch", "Before my holiday",
)  # fmt: skip
_EVENTS = (
    "my {thing} was declined for {amount} pounds",
    "I was charged {amount} pounds for my {thing}",
    "I asked you to cancel the {thing} ending in {amount}",
    "the app showed a {thing} of {amount} euros that is not mine",
    "I tried to raise my {thing} limit to {amount}",
    "a {thing} for {amount} dollars got stuck",
)
_CLOSINGS = (
    "and nobody has told me why.", "so please look into it.", "and I need this fixed today.",
    "which seems wrong to me.", "but there is no hurry.", "and the branch could not help.",
)  # fmt: skip

# Measured on SmolLM2's tokeniser. The results hold the real token counts.
_TOKENS_PER_WORD = 1.24

_QUESTIONS = (
    noul("Does the customer ask for money back?"),
    choice("Which team should take this?", ["cards", "payments", "lending", "fraud"]),
    score("How urgent is this?", ["not urgent", "somewhat urgent", "very urgent"]),
    noul("Is there a sign of fraud?"),
    choice("What is the customer's tone?", ["calm", "worried", "angry"]),
    noul("Has the customer contacted us before?"),
    score("How likely is the customer to leave?", ["unlikely", "possible", "likely", "certain"]),
    choice("How should we reply?", ["by email", "by phone", "in the app"]),
)


def _sentence(rng: random.Random) -> str:
    event = rng.choice(_EVENTS).format(thing=rng.choice(_THINGS), amount=rng.randrange(10, 1000))
    return f"{rng.choice(_OPENINGS)} {event} {rng.choice(_CLOSINGS)}"


def short_states(count: int) -> list[str]:
    """Return different one-sentence messages."""
    rng = random.Random(0)
    states: dict[str, None] = {}
    while len(states) < count:
        states[_sentence(rng)] = None
    return list(states)


def long_state(tokens: int, seed: int) -> str:
    """Return a message of about this many tokens."""
    rng = random.Random(seed)
    words = (word for _ in itertools.count() for word in _sentence(rng).split())
    return " ".join(itertools.islice(words, round(tokens / _TOKENS_PER_WORD)))


def mixed_questions(count: int) -> dict[str, object]:
    """Return up to eight questions, of all three types."""
    return {f"q{index}": question for index, question in enumerate(_QUESTIONS[:count])}


def obvious_question() -> dict[str, object]:
    """Return a question whose answer is so plain that no rounding can move it far."""
    return {"obvious": noul("Does the customer write about a payment?")}


def similar_questions(count: int) -> dict[str, object]:
    """Return up to 84 yes-or-no questions of about the same length."""
    return {intent: noul(f'Is "{intent}" the topic?') for intent in _intents(count)}


def intent_question(options: int) -> dict[str, object]:
    """Return one choice between up to 84 intents of two to four words."""
    return {"intent": choice("What does the customer want?", _intents(options))}


def _intents(count: int) -> list[str]:
    intents = [intent.format(thing) for thing in _THINGS for intent in _INTENTS]
    return random.Random(0).sample(intents, count)


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def stripes(side: int, seed: int) -> str:
    """Return a square PNG of coloured stripes, in base64."""
    rng = random.Random(seed)
    colours = [rng.randbytes(3) for _ in range(8)]
    rows = (b"\0" + colours[row * len(colours) // side] * side for row in range(side))
    chunks = [
        _chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)),
        _chunk(b"IDAT", zlib.compress(b"".join(rows))),
        _chunk(b"IEND", b""),
    ]
    return base64.b64encode(b"\x89PNG\r\n\x1a\n" + b"".join(chunks)).decode()
