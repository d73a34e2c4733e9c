"""Runs Jet as a program would: over its pipes, with the clock on this side of them."""

import json
import os
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from unittest.mock import patch

from benchmarks.reporting import DEFAULT_MODEL
from jet_client import Jet, Request, RequestError, Response, weights

from . import texts
from .records import Prompt, Sample, peak_mib
from .target_folder import remembered
from .workloads import Case


def _answer_all(jet: Jet, requests: Sequence[Request]) -> list[Response]:
    responses = []
    for outcome in jet.decide_batch(requests):
        if isinstance(outcome, RequestError):
            raise outcome
        responses.append(outcome)
    return responses


@dataclass
class JetRunner:
    """Starts a fresh Jet for every run of a case, so that no run profits from the one before."""

    case: Case
    binary: str
    # The model, and then any projector.
    files: Sequence[Path]
    threads: int
    backend: str = "cpu"
    _warm_up_tokens: int | None = field(default=None, init=False)

    def _start(self, *flags: str) -> Jet:
        words = ["--backend", self.backend, "--threads", str(self.threads)]
        words += [*self.case.flags, *flags]
        has_images = self.case.has_images
        if has_images:
            words += ["--mmproj-path", str(self.files[1])]
        # The released Jet has that template as its default, and does not know the name.
        if self.case.classic and self.case.program != "released":
            words += ["--template", "classic"]
        with patch.dict(
            os.environ, {"JET_KERNELS": self.case.kernels} if self.case.kernels else {}
        ):
            model = DEFAULT_MODEL if self.case.is_trained else self.files[0]
            return Jet(model, multimodal=has_images, flags=words, binary=self.binary)

    def time(self) -> Sample:
        """Time the case once."""
        case = self.case
        warm_up, timed = case.requests[: case.warm_up], case.requests[case.warm_up :]
        with tempfile.TemporaryDirectory() as folder:
            stats_file = Path(folder, "stats.json")
            launched = started = time.perf_counter()
            with self._start("--stats", str(stats_file)) as jet:
                if not case.includes_loading:
                    # The refusal of an empty request shows that Jet is ready, and costs no tokens.
                    jet.decide_batch([{}, *warm_up])
                    started = time.perf_counter()
                responses = _answer_all(jet, timed)
                seconds = time.perf_counter() - started
                peak = peak_mib(jet.pid)
            stats = json.loads(stats_file.read_text())
        if not case.includes_loading and started - launched < stats["load_seconds"]:
            raise RuntimeError("the clock started before Jet had loaded its model")
        sample: Sample = {
            "seconds": seconds,
            "tokens_evaluated": stats["tokens_evaluated"],
            "peak_mib": peak,
            "weights": [weights(one) for each in responses for one in each["answers"].values()],
            "cached_tokens": max(
                each["usage"]["input_tokens"] // len(each["answers"]) for each in responses
            ),
        }
        if stats.get("x_kernel_share") is not None:
            sample["kernel_share"] = stats["x_kernel_share"]
        if warm_up:
            if self._warm_up_tokens is None:
                alone = replace(self, case=replace(case, requests=warm_up, warm_up=0))
                self._warm_up_tokens = alone.time()["tokens_evaluated"]
            sample["tokens_evaluated"] -= self._warm_up_tokens
        elif "x_model_seconds" in stats:
            sample["model_seconds"] = stats["x_model_seconds"]
        return sample

    def prompts(self) -> list[list[Prompt]]:
        """Return the token ids that Jet scores for each request, from an untimed, cached run."""
        requests = self.case.requests
        # A small request of each type is in the key, so a change of templates empties the cache.
        probe = self._explain([{"state": "x", "questions": texts.mixed_questions(3)}])
        prompts: list[list[Prompt]] = remembered([probe, requests], lambda: self._explain(requests))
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
