"""Runs Jet as a program would: over its pipes, with the clock on this side of them."""

import hashlib
import json
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.reporting import ROOT, write_json
from jet_client import Jet, Request, RequestError, Response, weights

from . import texts
from .records import FORMAT_VERSION, Prompt, Sample, peak_mib
from .workloads import Case

_PROMPT_CACHE = ROOT / "target" / "speed-prompts"


def _answer_all(jet: Jet, requests: Sequence[Request]) -> list[Response]:
    responses = []
    for outcome in jet.decide_batch(requests):
        if isinstance(outcome, RequestError):
            raise outcome
        responses.append(outcome)
    return responses


@dataclass(frozen=True)
class JetRunner:
    """Starts a fresh Jet for every run, so that no run profits from the one before."""

    model: str
    threads: int

    def _start(self, *flags: str) -> Jet:
        return Jet(self.model, flags=["--backend", "cpu", "--threads", str(self.threads), *flags])

    def time(self, case: Case) -> Sample:
        """Time a case. Loading is left out, except by the method `start`."""
        warm_up, timed = case.requests[: case.warm_up], case.requests[case.warm_up :]
        with tempfile.TemporaryDirectory() as folder:
            stats_file = Path(folder, "stats.json")
            launched = started = time.perf_counter()
            with self._start("--stats", str(stats_file), *case.flags) as jet:
                if case.method != "start":
                    # The refusal of an empty request shows that Jet is ready, and costs no tokens.
                    jet.decide_batch([{}, *warm_up])
                    started = time.perf_counter()
                responses = _answer_all(jet, timed)
                seconds = time.perf_counter() - started
                peak = peak_mib(jet.pid)
            stats = json.loads(stats_file.read_text())
        if case.method != "start" and started - launched < stats["load_seconds"]:
            raise RuntimeError("the clock started before Jet had loaded its model")
        sample: Sample = {
            "seconds": seconds,
            "tokens_evaluated": stats["tokens_evaluated"],
            "peak_mib": peak,
            "weights": [weights(one) for each in responses for one in each["answers"].values()],
        }
        if warm_up:
            alone = self.time(replace(case, requests=warm_up, warm_up=0))
            sample["tokens_evaluated"] -= alone["tokens_evaluated"]
        else:
            sample["model_seconds"] = stats["x_model_seconds"]
        return sample

    def prompts(self, requests: Sequence[Request]) -> list[list[Prompt]]:
        """Return the token ids that Jet scores for each request, from an untimed, cached run."""
        # A small request of each type is in the key, so a change of templates empties the cache.
        probe = self._explain([{"state": "x", "questions": texts.mixed_questions(3)}])
        key = json.dumps([FORMAT_VERSION, probe, requests])
        cached = _PROMPT_CACHE / f"{hashlib.sha256(key.encode()).hexdigest()}.json"
        if not cached.exists():
            write_json(cached, {"prompts": self._explain(requests)})
        prompts: list[list[Prompt]] = json.loads(cached.read_text())["prompts"]
        return prompts

    def _explain(self, requests: Sequence[Request]) -> list[list[Prompt]]:
        with self._start("--explain") as jet:
            return [_prompts_of(response) for response in _answer_all(jet, requests)]


def _prompts_of(response: Response) -> list[Prompt]:
    explained = [answer["x_explain"] for answer in response["answers"].values()]
    return [
        {
            "tokens": question["prompt_tokens"],
            "candidates": [
                {"key": candidate["key"], "text": candidate["text"], "tokens": candidate["tokens"]}
                for candidate in question["candidates"]
            ],
        }
        for question in explained
    ]
