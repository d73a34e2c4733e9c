"""Check `jet serve` with other people's clients. scripts/check-server runs this."""

import json
import os
import sys
from pathlib import Path

import httpx2
from jevcompat import report, runner
from jevcompat.client import Client
from jevcompat.validate import validate_error_shape
from typesafe_sdk import (
    Choice,
    Image,
    Noul,
    Score,
    TypeSafeAPIError,
    TypeSafeAuthenticationError,
    TypeSafeClient,
)

from benchmarks.runner import Runner

IMAGES = Path(__file__).parents[2] / "crates/jet-engine/tests/images"
KEY = "a-key-for-this-check"
PATIENCE = 300
# Each of these needs the other kind of server.
NEED_A_KEY = {"auth.bearer", "auth.missing", "auth.invalid"}
NEED_NO_KEY = {"auth.ignored-when-off"}
QUESTIONS = {
    "down": Noul(instructions="Is a service down?"),
    "team": Choice(instructions="Who takes it?", criteria={"ops": "Operations", "sales": None}),
    "impact": Score(instructions="How bad is it?", criteria=["low", "medium", "high"]),
}


def check_error_shape(client):
    """The suite reaches `errors.shape` only by a refused model name, and Jet accepts any name."""
    too_many = {"state": "x", "questions": dict.fromkeys(range(1025), {"type": "noul"})}
    for path, status in [("/v1/systemone", 413), ("/v1/nothing", 404)]:
        response = client.request("POST", path, json.dumps(too_many).encode())
        assert response.status == status and not validate_error_shape(response), response


def check_conformance(jet, model, key):
    """jevcompat's own verdict lets a SHOULD fail, so every result is looked at."""
    with Runner(Path(), model, binary=jet).serving("--threads", "1", key=key) as server:
        outcome = runner.run(server.url, key=key, timeout=PATIENCE)
        check_error_shape(Client(server.url, key=key, timeout=PATIENCE))
    not_passed = {result.id: result.status for result in outcome.results if result.status != "pass"}
    expected = dict.fromkeys((NEED_NO_KEY if key else NEED_A_KEY) | {"errors.shape"}, "skip")
    assert outcome.conformant and not_passed == expected, report.terminal(outcome, color=False)
    summary = outcome.summary()
    must, should = summary["MUST"]["passed"], summary["SHOULD"]["passed"]
    print(f"jevcompat {'with' if key else 'without'} a key: {must} MUST and {should} SHOULD pass")


def refusal(client, **request):
    try:
        client.system_one(**request)
    except TypeSafeAPIError as error:
        return error
    raise AssertionError(f"answered {request}")


def check_text(client, sent):
    assert [model.name for model in client.models.list().models] == ["tiny"]

    answer = client.system_one(state="Checkout fails. " * 80, questions=QUESTIONS)
    assert sent[-1].headers["content-encoding"] == "zstd"
    assert answer.model == "tiny" and answer.request_id and answer.usage.input_tokens > 0
    assert 0 <= answer.nouls["down"].noul <= 1
    assert answer.choices["team"].choice in {"ops", "sales"}
    assert 0 <= answer.scores["impact"].score <= 2

    error = refusal(client, state="x", questions={"q": Noul(instructions=" ")})
    assert error.status == 422 and "questions.q.instructions" in str(error), error


def check_images(client, sent):
    def weight(name):
        state = {"photo": Image(IMAGES / name)}
        return client.system_one(state=state, questions=QUESTIONS).nouls["down"].noul

    first, other, again = weight("colours.jpg"), weight("greys.png"), weight("colours.jpg")
    assert sent[-1].headers["content-type"].startswith("multipart/form-data")
    assert abs(first - again) < 0.001 < abs(first - other), (first, other, again)


def check_sdk(jet, model, projector):
    flags = ["--threads", "1", "--model-id", "tiny", "--mmproj-path", projector]
    with Runner(Path(), model, flags, jet).serving(key=KEY) as server:
        sent = []
        recording = httpx2.Client(event_hooks={"request": [sent.append]})
        options = {"base_url": server.url, "timeout": PATIENCE}
        with TypeSafeClient(api_key=KEY, http_client=recording, **options) as client:
            check_text(client, sent)
            check_images(client, sent)
        with TypeSafeClient(api_key="wrong", **options) as client:
            error = refusal(client, state="x", questions=QUESTIONS)
            assert isinstance(error, TypeSafeAuthenticationError), error
    print("typesafe-sdk: answers, models, errors, zstd and images pass")


if __name__ == "__main__":
    jet, text_model, vision_model, projector = sys.argv[1:]
    os.environ["no_proxy"] = os.environ["NO_PROXY"] = "127.0.0.1"
    check_conformance(jet, text_model, None)
    check_conformance(jet, text_model, KEY)
    check_sdk(jet, vision_model, projector)
