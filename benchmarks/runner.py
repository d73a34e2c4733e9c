"""Runs Jet for a benchmark."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from http.client import HTTPConnection
from multiprocessing import get_context
from pathlib import Path
from typing import Any, Self
from unittest.mock import patch

from jet_client import Jet, find_binary

from .results import Json

DEFAULT_MODEL = "jet-2b"
#: The model under it, which other programs can run too.
BASE_MODEL = "granite-3.3-2b"
_LISTENING = "listening on http://"


def winner(answer: Json) -> object:
    """Return the likeliest answer, in the form of a label."""
    if answer["type"] == "noul":
        return answer["noul"] >= 0.5
    key = max(answer["probabilities"], key=answer["probabilities"].get)
    return int(key) if answer["type"] == "score" else key


def memory_mib(pid: int, kind: str = "VmHWM") -> float:
    """Return a live process's peak resident memory, or 0 where the system does not tell it."""
    # getrusage would count the memory of the parent that the process was forked from.
    status = Path(f"/proc/{pid}/status")
    found = re.search(rf"{kind}:\s*(\d+) kB", status.read_text()) if status.exists() else None
    return round(int(found[1]) / 1024, 1) if found else 0


def cost_of(
    command: Sequence[object], statuses: Sequence[int] = (0, 1), **options: Any
) -> tuple[float, float, bytes]:
    """Run a program, and return its seconds, its peak MiB and its output. Rows may fail in it."""
    # A child's peak starts from its parent's, so the parent is a fresh process.
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(_cost_of_child, list(map(str, command)), statuses, options).result()


def _cost_of_child(
    words: list[str], statuses: Sequence[int], options: Mapping[str, Any]
) -> tuple[float, float, bytes]:
    started = time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.PIPE, **options) as child:
        output = child.stdout.read() if child.stdout else b""
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in statuses:
        raise subprocess.CalledProcessError(child.returncode, words)
    return time.perf_counter() - started, usage.ru_maxrss / 1024, output


class Connection(HTTPConnection):
    def post(self, body: str, encoding: str = "identity") -> Self:
        headers = {"Content-Type": "application/json", "Content-Encoding": encoding}
        self.request("POST", "/v1/systemone", body, headers)
        return self


@dataclass(frozen=True)
class Server:
    address: str
    pid: int

    @property
    def url(self) -> str:
        return f"http://{self.address}"

    def connect(self) -> Connection:
        return Connection(self.address, timeout=600)


@dataclass(frozen=True)
class Runner:
    """An executable, a model with its flags, and a folder for their files."""

    folder: Path
    model: str
    flags: Sequence[str] = ()
    binary: str = field(default_factory=find_binary)
    environment: Mapping[str, str] = field(default_factory=dict)

    def under(self, settings: str) -> Self:
        """Add flags. A word such as NAME=VALUE goes into the environment."""
        variables = dict(word.split("=") for word in settings.split() if "=" in word)
        flags = [*self.flags, *(word for word in settings.split() if "=" not in word)]
        # Jet refuses a repeated flag, and a case may have threads of its own.
        if flags.count("--threads") > 1:
            del flags[(first := flags.index("--threads")) : first + 2]
        return replace(self, flags=flags, environment={**self.environment, **variables})

    def on(self, model: object, projector: object = None) -> Self:
        flags = ["--mmproj-path", str(projector)] if projector else []
        return replace(self, model=str(model), flags=[*self.flags, *flags])

    def example(self, name: str) -> Path:
        """Return one of the Rust examples that are built with the executable."""
        return Path(self.binary).parent / "examples" / name

    def command(self, verb: str, *words: object) -> list[str]:
        needs_model = verb not in ("pull", "validate", "--version") and "--answers" not in words
        model = ["--model", self.model, *self.flags] if needs_model else []
        return [self.binary, verb, *model, *map(str, words)]

    def run(self, verb: str, *words: object, **options: Any) -> str:
        """Run a command, and return what it prints."""
        environment = {**os.environ, **self.environment}
        command = self.command(verb, *words)
        done = subprocess.run(command, stdout=subprocess.PIPE, env=environment, **options)
        # From `eval`, status 1 means that some rows failed. Its figures count them.
        if (verb, done.returncode) != ("eval", 1):
            done.check_returncode()
        return str(done.stdout.decode())

    def write(self, name: str, records: Iterable[object]) -> Path:
        path = self.folder / f"{name}.jsonl"
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        return path

    def judge(self, name: str, requests: Iterable[object], *words: object) -> Path:
        """Answer requests into a file that a later run continues, also under a higher --limit."""
        saved = self.folder / f"{name}.answers.jsonl"
        rows = self.write(name, requests)
        self.run("judge", "--input", rows, "--output", saved, "--resume", *words)
        return saved

    def answers(self, name: str, requests: Iterable[object], *words: object) -> list[Json]:
        """Return the answers to each request, by their questions' ids."""
        lines = self.judge(name, requests, *words).read_bytes().splitlines()
        return [json.loads(line)["answers"] for line in lines]

    def evaluate(self, requests: Iterable[object], *words: object) -> Any:
        rows = self.write("evaluated", requests)
        return json.loads(self.run("eval", "--json", "--input", rows, *words))

    def learn(self, name: str, requests: Iterable[object], *words: object) -> tuple[Path, Json]:
        """Return the profile and the report. Each row of a task goes through the model once."""
        profile, cache = self.folder / f"{name}.profile.json", self.folder / f"{name}.hidden-states"
        files = ["--input", self.write("labelled", requests), "--output", profile, "--cache", cache]
        return profile, json.loads(self.run("learn", *files, "--report", "-", *words))

    def stats(self, requests: Iterable[object], *words: object) -> Any:
        stats = self.folder / "stats.json"
        self.run("judge", "--input", self.write("timed", requests), "--stats", stats, *words)
        return json.loads(stats.read_bytes())

    def client(self, *words: object, multimodal: bool) -> Jet:
        """Start a Jet that answers over pipes."""
        flags = [*self.flags, *map(str, words)]
        with patch.dict(os.environ, self.environment):
            return Jet(self.model, multimodal=multimodal, flags=flags, binary=self.binary)

    @contextmanager
    def serving(self, *words: object, key: str | None = None) -> Iterator[Server]:
        """Serve on a free loopback port during the block, and check that it then ends cleanly."""
        environment = {name: value for name, value in os.environ.items() if name != "JET_API_KEY"}
        environment |= {"JET_API_KEY": key} if key else {}
        command = self.command("serve", "--port", 0, *words)
        with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as child:
            assert child.stderr is not None
            try:
                while not (line := child.stderr.readline()).startswith(_LISTENING):
                    sys.stderr.write(line or sys.exit("jet serve did not start"))
                # A full pipe would block the server's next log line.
                log = threading.Thread(target=shutil.copyfileobj, args=(child.stderr, sys.stderr))
                log.start()
                yield Server(line.removeprefix(_LISTENING).strip(), child.pid)
                child.terminate()
                log.join()
                if child.wait() != 0:
                    sys.exit(f"jet serve ended with status {child.returncode}")
            finally:
                child.kill()
