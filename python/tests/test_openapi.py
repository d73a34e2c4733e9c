"""What `jet serve` says of itself, against what it does."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

from benchmarks.runner import Runner
from jet_client import choice, noul, score, tags

REQUESTS = Path(__file__).parents[2] / "tests/fixtures/requests"
KEY = {"Authorization": "Bearer secret"}


@pytest.fixture(scope="module")
def send(tmp_path_factory):
    runner = Runner(tmp_path_factory.mktemp("served"), "smollm2-135m:f16")
    with runner.serving("--windows", 32, key="secret") as server:

        def send(method, path, body=None, headers=KEY):
            connection = server.connect()
            connection.request(method.upper(), path, body, headers)
            response = connection.getresponse()
            return response.status, json.loads(response.read())

        yield send


@pytest.fixture(scope="module")
def description(send):
    status, description = send("get", "/openapi.json", headers={})
    assert status == 200
    validate(description)
    return description


def validator(description, holder):
    """For the body of a request or a response."""
    if "$ref" in holder:
        holder = description["components"]["responses"][holder["$ref"].rpartition("/")[2]]
    # A field that the server adds must be described.
    text = json.dumps(description | holder["content"]["application/json"]["schema"])
    return Draft202012Validator(json.loads(text, object_hook=closed))


def closed(schema):
    is_request = "questions" in schema.get("properties", {})
    return (
        {"additionalProperties": False} | schema
        if "properties" in schema and not is_request
        else schema
    )


def test_each_route_answers_as_it_is_described(send, description):
    routes = {path: it["get"] for path, it in description["paths"].items() if "get" in it}
    assert len(routes) == 5
    for path, route in routes.items():
        status, body = send("get", path)
        assert status == 200
        validator(description, route["responses"]["200"]).validate(body)
        assert send("get", path, headers={})[0] == (200 if route.get("security") == [] else 401)


def test_requests_and_their_responses_fit_the_schemas(send, description):
    route = description["paths"]["/v1/systemone"]["post"]
    of_request = validator(description, route["requestBody"])
    questions = [
        noul("Late?"),
        choice("Who?", ["a", "b"]),
        score("How?", ["a", "b"]),
        tags("What?", ["a"]),
    ]
    good = [
        {"state": it, "questions": dict(zip("abcd", questions, strict=True))}
        for it in ("a", "word " * 60)
    ]
    good += [route["requestBody"]["content"]["application/json"]["example"]]
    for request in good:
        of_request.validate(request)
    bad = [{"state": "a"}, {"state": "a", "questions": {"q": {"type": "choice", "criteria": {}}}}]
    bad += [{"state": "a", "request_id": 7, "questions": {"q": noul("Late?") | {"critera": None}}}]
    assert not any(map(of_request.is_valid, bad))

    lines = [it for path in REQUESTS.rglob("*.jsonl") for it in path.read_bytes().splitlines()]
    statuses = []
    for body in [*map(json.dumps, good + bad), *lines]:
        status, response = send("post", "/v1/systemone", body)
        validator(description, route["responses"][str(status)]).validate(response)
        statuses.append(status)
    assert statuses[:6] == [200] * 3 + [422] * 3 and 413 in statuses
