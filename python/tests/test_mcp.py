"""`jet mcp` with the protocol's official Python client."""

import json
import os
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters

from jet_client import choice, find_binary, noul

MODEL = ["--model", "smollm2-135m:f16"]
LATE, TEAM = "Is the parcel late?", "Which team should handle this?"
TEXTS = ["It is three weeks late", "Thanks, all fine", 'The "app"\ncrashes', "Where is my parcel?"]
SECRET = "the secret plan"
pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


@asynccontextmanager
async def serving(folder, *words, **options):
    command = {"command": find_binary(), "args": ["mcp", *map(str, words)], "env": dict(os.environ)}
    with anyio.fail_after(300):
        async with Client(StdioServerParameters(**command, cwd=folder), **options) as client:
            yield client


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result.content
    return result.content[0].text


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_each_tool_answers_as_its_command_does(program, tmp_path, mode):
    rows = tmp_path / "rows.jsonl"
    rows.write_text("".join(json.dumps(text) + "\n" for text in TEXTS))
    ranked = [json.loads(it) for it in program("rank", LATE, rows, "--json").splitlines()]
    lines, weights = [it["line"] for it in ranked], [it["answer"]["noul"] for it in ranked]
    request = {
        "state": {"note": TEXTS[0]},
        "questions": {"a": noul(LATE), "b": choice(TEAM, ["x", "y"])},
    }
    (tmp_path / "request.json").write_text(json.dumps(request))

    async with serving(tmp_path, *MODEL, mode=mode) as client:
        tools = (await client.list_tools()).tools
        assert {tool.name for tool in tools} == {"ask", "filter", "rank", "judge"}
        assert all(tool.description and tool.annotations.read_only_hint for tool in tools)

        found = await call(client, "rank", question=LATE, texts=TEXTS)
        assert [it["index"] + 1 for it in found["rows"]] == lines
        assert [it["text"] for it in found["rows"]] == [TEXTS[line - 1] for line in lines]
        assert [it["probabilities"]["yes"] for it in found["rows"]] == pytest.approx(
            weights, abs=1e-3
        )

        between = (weights[1] + weights[2]) / 2
        kept = await call(
            client, "filter", question=LATE, paths=["rows.jsonl"], threshold=between, limit=1
        )
        assert (kept["judged"], kept["count"]) == (4, 2)
        assert [(it["path"], it["line"]) for it in kept["rows"]] == [("rows.jsonl", min(lines[:2]))]

        for name, answers in [("options", ["billing", "tech"]), ("levels", ["low", "high"])]:
            asked = await call(client, "ask", question=TEAM, path="rows.jsonl", **{name: answers})
            assert (
                asked["answer"]
                == program("ask", TEAM, rows, f"--{name}={','.join(answers)}").strip()
            )
            assert list(asked["probabilities"]) == answers
            every = await call(
                client, "filter", question=TEAM, texts=TEXTS, keep=answers, **{name: answers}
            )
            assert every["count"] == 4

        assert await call(client, "judge", **request) == json.loads(
            program("judge", tmp_path / "request.json")
        )


async def test_a_file_stays_out_of_the_result(tmp_path):
    (tmp_path / "a.txt").write_text(f"{SECRET}\n\n" + "long " * 200)
    async with serving(tmp_path, *MODEL) as client:
        for arguments in ({"paths": ["."]}, {"paths": ["a.txt"], "unit": "file"}):
            [row] = (await call(client, "rank", question=LATE, **arguments))["rows"]
            assert Path(row["path"]).name == "a.txt" and SECRET not in str(row)
        rows = (await call(client, "rank", question=LATE, paths=["."], unit="paragraph"))["rows"]
        assert sorted((it["line"], len(it["text"])) for it in rows) == [(1, len(SECRET)), (3, 201)]


async def test_what_was_not_read_is_said(tmp_path):
    for name, text in [("long.txt", "word " * 200), ("b.txt", "Late"), (".ignore", "b.txt")]:
        (tmp_path / name).write_text(text)
    async with serving(tmp_path, *MODEL, "--max-state-tokens", 32) as client:
        notes = str((await call(client, "filter", question=LATE, paths=["."]))["notes"])
        assert "1 hidden, 1 ignored" in notes and "cut 1 of 1 rows" in notes
        assert "Only the start" in str(await call(client, "ask", question=LATE, path="long.txt"))


async def test_it_reads_only_below_its_folders(tmp_path):
    inside, second, outside = (tmp_path / name for name in ("in", "second", "in-not"))
    for folder in (inside, second, outside):
        folder.mkdir()
        (folder / f"{folder.name}.txt").write_text(SECRET if folder == outside else "Late")
    secret = outside / "in-not.txt"
    (inside / "file.txt").symlink_to(secret)
    (inside / "folder").symlink_to(outside)
    (second / "fine.txt").symlink_to(inside / "in.txt")
    os.mkfifo(inside / "pipe")
    escapes = [secret, outside, "../in-not/in-not.txt", "in-not/in-not.txt", "file.txt", "folder"]
    escapes += [
        "folder/in-not.txt",
        "in/folder/../in-not/in-not.txt",
        outside / "none",
        "-",
        "pipe",
    ]

    async with serving(tmp_path, inside, second, *MODEL) as client:
        for path in map(str, escapes):
            image = {"source": {"type": "path", "path": path}}
            for tool, arguments in [
                ("ask", {"question": LATE, "path": path}),
                ("filter", {"question": LATE, "paths": [path]}),
                ("rank", {"question": LATE, "paths": ["in.txt", path], "unit": "line"}),
                ("judge", {"questions": {"q": noul(LATE)}, "images": [image]}),
            ]:
                assert "leads to no file or folder below" in await refusal(
                    client, tool, **arguments
                )
        for unit in ("file", "line"):
            found = json.loads(
                await refusal(client, "rank", question=LATE, paths=["in"], unit=unit)
            )
            assert [it["path"] for it in found["rows"]] == ["in/in.txt"]
            assert "file.txt" in found["failures"][0] and SECRET not in str(found)
        for path in ("in/in.txt", "second.txt", "fine.txt", str(inside / "in.txt")):
            await call(client, "ask", question=LATE, path=path)
        (second / ".ignore").symlink_to(secret)
        assert ".ignore" in await refusal(client, "filter", question=LATE, paths=["second"])
    async with serving(inside, *MODEL) as client:
        await call(client, "ask", question=LATE, path="in.txt")
        await refusal(client, "ask", question=LATE, path="../second/second.txt")


async def test_a_mistake_or_a_failure_is_an_error_and_never_a_no(tmp_path):
    async with serving(tmp_path, *MODEL) as client:
        for tool, arguments, words in [
            ("ask", {"question": TEAM, "text": "a"}, "`options`"),
            ("ask", {"question": LATE}, "`text`"),
            ("ask", {"question": LATE, "path": "."}, "`filter`"),
            ("ask", {"question": TEAM, "text": "a", "levels": ["x", "x", "y"]}, "only once"),
            ("filter", {"question": LATE, "paths": [""]}, "empty"),
            ("ask", {"question": LATE, "text": " "}, "`text`"),
            ("ask", {"question": LATE, "text": "a", "option": ["a", "b"]}, "option"),
            ("ask", {"question": TEAM, "text": "a", "options": "a,b"}, "list of names"),
            ("filter", {"question": TEAM, "texts": ["a"], "options": ["a", "b"]}, "keep"),
            ("filter", {"question": LATE, "texts": ["a"], "threshold": 2}, "threshold"),
            ("filter", {"question": LATE, "texts": ["a", ""]}, "texts[1]"),
            ("rank", {"question": LATE, "texts": ["a"], "paths": ["."]}, "either"),
            ("judge", {"state": "a", "questions": {"q": {"type": "nol"}}}, "questions.q.type"),
            ("judge", {"questions": {"q": noul(LATE)}}, "state"),
        ]:
            assert words in await refusal(client, tool, **arguments), arguments
    async with serving(tmp_path, "--model", "./missing.gguf") as client:
        assert "missing.gguf" in await refusal(client, "ask", question=LATE, text="a")


def processor_ticks():
    """Those of this process's `jet mcp`."""
    [pid] = subprocess.check_output(["pgrep", "-P", str(os.getpid()), "-f", "jet mcp"]).split()
    return sum(map(int, Path(f"/proc/{int(pid)}/stat").read_text().split()[13:15]))


@pytest.mark.skipif(not Path("/proc").exists(), reason="reads a process's time from /proc")
async def test_a_long_call_reports_progress_and_stops_when_cancelled(tmp_path):
    # Hours of work.
    (tmp_path / "a.txt").write_text("".join(f"Parcel {n} is late\n" for n in range(1_000_000)))
    reports = []
    async with serving(tmp_path, *MODEL) as client:
        with anyio.CancelScope() as scope:

            async def note(progress, total, message):
                reports.append((progress, total, message))
                if len({it[2] for it in reports if it[2][0] in "123456789"}) == 2:
                    scope.cancel()

            await client.call_tool(
                "rank", {"question": LATE, "paths": ["a.txt"]}, progress_callback=note
            )
        assert scope.cancelled_caught
        shares = [it[0] for it in reports]
        assert shares == sorted(set(shares)) and shares[-1] < reports[-1][1] == 1
        before = None
        while before != (before := processor_ticks()):
            await anyio.sleep(0.5)
        assert (await call(client, "ask", question=LATE, text="Late"))["answer"] in ("yes", "no")


def test_it_ends_quietly_with_its_input_and_refuses_a_missing_folder(tmp_path):
    ended = subprocess.run([find_binary(), "mcp", *MODEL], input=b"", capture_output=True)
    assert (ended.returncode, ended.stdout) == (0, b"")
    refused = subprocess.run(
        [find_binary(), "mcp", tmp_path / "none"], input=b"", capture_output=True
    )
    assert refused.returncode == 2 and b"none" in refused.stderr
