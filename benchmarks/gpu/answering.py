"""Has the CPU and a device answer the scenarios, and makes sure which of them did."""

import json
import re
import shlex
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from jet_client import Request, Response

from ..results import replace_file
from ..runner import Runner
from .comparing import compare
from .scenarios import Scenario
from .steps import Failure, Figures

_LINES_QUOTED = 6
# The characters that are kept from each end of a run's messages.
_LOG_END = 20_000
# Mesa's software device.
_SOFTWARE = "llvmpipe"


def require_offload(log: str, settings: str, *, has_images: bool, thinks: bool = False) -> None:
    """Fail unless llama.cpp's log puts on a GPU all that these settings ask for."""
    gpu = r"(CUDA|Vulkan)\d+"
    asked = re.search(r"--gpu-layers (\d+)", settings)
    layers = rf"{asked[1]}/\d+" if asked else r"(\d+)/\1"
    signs = {
        "the layers": f"offloaded {layers} layers to GPU",
        "the weights": f"{gpu} model buffer size",
        "the computation": f"{gpu} compute buffer size",
    }
    if has_images:
        signs["the image encoder"] = f"CLIP using {gpu} backend"
    if not thinks and "JET_READOUT=host" not in settings:
        signs["the softmax"] = "setting backend sampler"
    for part, sign in signs.items():
        if not re.search(sign, log):
            raise Failure(f"llama.cpp's log does not show {part} on the GPU")


@dataclass
class Checker:
    """Runs Jet, and adds its messages to a log."""

    cpu: Runner
    device: Runner
    #: Each model's file, and then any projector's.
    files: Mapping[str, Sequence[Path]]
    log: Path
    # For each scenario, the flags that name any profile, and the CPU's responses.
    _expected: dict[str, tuple[list[str], list[Response]]] = field(default_factory=dict)
    _device_name: str = ""

    def start(self) -> Figures:
        """Fail unless the device's backend can load a model."""
        _, log = self._run(self.device.on(*self.files["tiny-dense"]), ["judge"], [])
        placed = re.search(r" on (.+): \d+ of \d+ layers offloaded", log)
        if not placed:
            raise Failure("Jet did not say which device it is on")
        self._device_name = placed[1]
        return {"device": placed[1]}

    def require_real_gpu(self) -> Figures:
        """Fail in a rehearsal, which must not pass for a GPU's result."""
        if "cpu" in self.device.flags or _SOFTWARE in self._device_name:
            raise Failure(f"this is a rehearsal on {self._device_name}")
        return {}

    def expected(self, scenario: Scenario) -> tuple[list[str], list[Response]]:
        """Do the CPU's part of a scenario, unless that is done."""
        if scenario.name not in self._expected:
            profile = ["--profile", self._learn(scenario)] if scenario.labelled else []
            self._expected[scenario.name] = profile, self._judge(self.cpu, scenario, profile)
        return self._expected[scenario.name]

    def check(self, scenario: Scenario, settings: str) -> Figures:
        """Compare the device's answers under these settings with the CPU's."""
        profile, expected = self.expected(scenario)
        found = self._judge(self.device, scenario, profile, settings)
        return compare(expected, found, scenario.tolerance, thinks=scenario.thinks)

    def _learn(self, scenario: Scenario) -> str:
        jet = self.device if scenario.learns_on_device else self.cpu
        words = ["learn", *(["--multimodal"] if scenario.has_images else [])]
        profile = jet.folder / f"{scenario.name}.profile.json"
        replace_file(profile, self._on_model(jet, scenario, words, scenario.labelled))
        return str(profile)

    def _judge(
        self, jet: Runner, scenario: Scenario, profile: Sequence[str], settings: str = ""
    ) -> list[Response]:
        verb = "judge-multimodal" if scenario.has_images else "judge"
        words = [verb, "--explain", *scenario.flags, *profile]
        output = self._on_model(jet, scenario, words, scenario.requests, settings)
        # A thought may hold characters at which `splitlines` would also cut.
        return [json.loads(line) for line in output.split("\n") if line]

    def _on_model(
        self,
        jet: Runner,
        it: Scenario,
        words: list[str],
        rows: Sequence[Request],
        settings: str = "",
    ) -> str:
        output, log = self._run(jet.on(*self.files[it.model]).under(settings), words, rows)
        if "cpu" not in jet.flags:
            require_offload(log, settings, has_images=it.has_images, thinks=it.thinks)
        return output

    def _run(self, jet: Runner, words: list[str], rows: Sequence[Request]) -> tuple[str, str]:
        # From a pipe, timing would decide the batches, and with them the rounding.
        words = [*words, "--input", str(jet.write("rows", rows)), "--verbose"]
        with tempfile.TemporaryFile("w+", errors="replace", dir=jet.folder) as stderr:
            try:
                output, status = jet.run(*words, stderr=stderr), 0
            except subprocess.CalledProcessError as error:
                output, status = error.stdout.decode(), error.returncode
            finally:
                stderr.seek(0)
                log = stderr.read()
                self._add_to_log(
                    [*map("=".join, jet.environment.items()), *jet.command(*words)], log
                )
        if status:
            refusals = [line for line in output.split("\n") if '"error":' in line]
            lines = [*log.splitlines()[-_LINES_QUOTED:], *refusals[:1]]
            raise Failure("\n".join([f"jet's exit status is {status}", *lines]))
        return output, log

    def _add_to_log(self, command: Sequence[str], messages: str) -> None:
        # On a GPU, llama.cpp says much the same about every pass, which comes to megabytes.
        if len(messages) > 2 * _LOG_END:
            messages = f"{messages[:_LOG_END]}\n[...]\n{messages[-_LOG_END:]}"
        with self.log.open("a", encoding="utf-8") as log:
            log.write(f"$ {shlex.join(command)}\n{messages}\n")
