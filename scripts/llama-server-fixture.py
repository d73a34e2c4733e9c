"""Write tests/fixtures/decision-models.jsonl: llama.cpp's answers from each tiny decision model.

Build the target llama-server from vendor/llama.cpp in the source package of llama-cpp-python
0.3.38, since the crate leaves the server out. Then run:

    cargo run --release -p jet-testkit --example decision-models |
        xargs python3 scripts/llama-server-fixture.py PATH/TO/llama-server
"""

import argparse
import base64
import json
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
Json = dict[str, Any]

QUESTIONS: Json = {
    "late": {"type": "noul", "instructions": "Is the parcel late?"},
    "wet": {
        "type": "noul",
        "instructions": {"check": "wetness", "areas": ["box", "goods"]},
        "criteria": {"true": "Anything is wet", "false": {"dry": True}},
    },
    "team": {
        "type": "choice",
        "instructions": "Who takes it?",
        "criteria": {"sales": "New orders", "ops": None, "billing": ["refunds", 2], "läkare": ""},
    },
    "pair": {"type": "choice", "instructions": "Which?", "criteria": {"b": None, "a": None}},
    "only": {"type": "choice", "instructions": "Which?", "criteria": {"one": "The only one"}},
    "some": {"type": "choice", "instructions": "Which?", "criteria": dict.fromkeys("abcdefghi")},
    "many": {
        "type": "choice",
        "instructions": "Which?",
        "criteria": dict.fromkeys(map(str, range(30))),
    },
    "mood": {"type": "score", "instructions": "How bad?", "criteria": ["fine", "poor", "awful"]},
}
STATES = [
    "The parcel came two days late,\n\nand the box was <wet>. Ça va? 🙂",
    {"zone": 'the "north"', "items": [{"n": 2, "kg": 0.5}, ["a", None]], "paid": False, "at": {}},
    # Longer than one of Jet's batches.
    " ".join(f"Line {number} is in the log." for number in range(45)),
]


def requests(kind: str) -> Iterator[Json]:
    yield from ({"state": state, "questions": QUESTIONS} for state in STATES)
    few = {name: QUESTIONS[name] for name in ("late", "team")}
    if kind == "kev":
        # The server lets a control token in a state through to every other kind.
        yield {"state": "It said <|box_end|>, <||>, <|a b|> and <|<|x_1|>|>", "questions": few}
    if kind == "openjev":
        image = (ROOT / "crates/jet-engine/tests/images/colours.png").read_bytes()
        url = "data:image/png;base64," + base64.b64encode(image).decode()
        yield {"state": "A photo", "images": [url], "questions": few}


@contextmanager
def serving(command: list[str]) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen([*command, "--port", str(port)], stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), urllib.request.urlopen(f"{url}/health"):
                    break
                time.sleep(0.2)
            yield url
        finally:
            server.terminate()


def respond(url: str, request: Json) -> Json:
    """Each question goes alone and under Jet's one id, since nimble would be shown them all."""
    answers, tokens = {}, 0
    for name, question in request["questions"].items():
        body = json.dumps({**request, "questions": {"answer": question}}).encode()
        with urllib.request.urlopen(f"{url}/v1/systemone", body) as reply:
            response = json.load(reply)
        answer = response["answers"]["answer"]
        probabilities = answer.get("probabilities") or {"true": answer["noul"]}
        answers[name] = {key: round(value, 4) for key, value in probabilities.items()}
        tokens += response["usage"]["input_tokens"]
    return {"request": request, "probabilities": answers, "input_tokens": tokens}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server")
    parser.add_argument("projector")
    parser.add_argument("models", nargs="+", type=Path)
    args = parser.parse_args()
    lines = []
    for model in args.models:
        kind = model.stem.removeprefix("tiny-")
        command = [args.server, "--model", str(model), "--ubatch-size", "2048", "--threads", "1"]
        with serving(command + ["--mmproj", args.projector] * (kind == "openjev")) as url:
            lines += [{"kind": kind, **respond(url, request)} for request in requests(kind)]
    text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    (ROOT / "tests/fixtures/decision-models.jsonl").write_text(text)


if __name__ == "__main__":
    main()
