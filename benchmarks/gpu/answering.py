"""Has the CPU and a device answer the scenarios, and makes sure which of them did."""

import json
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from jet_client import Request, Response

from .comparing import compare
from .scenarios import Scenario
from .steps import Failure, Figures

_LINES_QUOTED = 6
# The characters that are kept from each end of a run's messages.
_LOG_END = 20_000
# Mesa's software device.
_SOFTWARE = "llvmpipe"


@dataclass(frozen=True)
class Device:
    """An executable, and the backend that it is to use."""

    jet: Path
    backend: str
    threads: int
    environment: Mapping[str, str] = field(default_factory=dict)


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
    """Runs Jet in a scratch folder, and adds its messages to a log."""

    cpu: Device
    device: Device
    files: Mapping[str, Sequence[Path]]
    folder: Path
    log: Path
    # For each scenario, the flags that name any profile, and the CPU's responses.
    _expected: dict[str, tuple[list[str], list[Response]]] = field(default_factory=dict)
    _device_name: str = ""

    def start(self) -> Figures:
        """Fail unless the device's backend can load a model."""
        model = str(self.files["tiny-dense"][0])
        _, log = self._run(self.device, ["judge", "--model", model], [])
        placed = re.search(r" on (.+): \d+ of \d+ layers offloaded", log)
        if not placed:
            raise Failure("Jet did not say which device it is on")
        self._device_name = placed[1]
        return {"device": placed[1]}

    def require_real_gpu(self) -> Figures:
        """Fail in a rehearsal, which must not pass for a GPU's result."""
        if self.device.backend == "cpu" or _SOFTWARE in self._device_name:
            raise Failure(f"this is a rehearsal on {self._device_name}")
        return {}

    def expected(self, scenario: Scenario) -> tuple[list[str], list[Response]]:
        """Do the CPU's part of a scenario, unless that is done."""
        if scenario.name not in self._expected:
            profile = ["--profile", self._learn(scenario)] if scenario.lessons else []
            self._expected[scenario.name] = profile, self._judge(self.cpu, scenario, profile)
        return self._expected[scenario.name]

    def check(self, scenario: Scenario, settings: str) -> Figures:
        """Compare the device's answers under these settings with the CPU's."""
        profile, expected = self.expected(scenario)
        found = self._judge(self.device, scenario, profile, settings)
        return compare(expected, found, scenario.tolerance, thinks=scenario.thinks)

    def _learn(self, scenario: Scenario) -> str:
        device = self.device if scenario.learns_on_device else self.cpu
        words = ["learn", *(["--multimodal"] if scenario.has_images else [])]
        profile = self._on_model(device, scenario, words, scenario.lessons)
        with tempfile.NamedTemporaryFile(
            "w", suffix=".json", dir=self.folder, delete=False
        ) as file:
            file.write(profile)
        return file.name

    def _judge(
        self, device: Device, scenario: Scenario, profile: Sequence[str], settings: str = ""
    ) -> list[Response]:
        command = "judge-multimodal" if scenario.has_images else "judge"
        words = [command, "--explain", *scenario.flags, *profile]
        output = self._on_model(device, scenario, words, scenario.requests, settings)
        # A thought may hold characters at which `splitlines` would also cut.
        return [json.loads(line) for line in output.split("\n") if line]

    def _on_model(
        self,
        device: Device,
        scenario: Scenario,
        words: Sequence[str],
        rows: Sequence[Request],
        settings: str = "",
    ) -> str:
        files = zip(["--model", "--mmproj-path"], self.files[scenario.model], strict=False)
        words = [*words, *(str(word) for pair in files for word in pair)]
        output, log = self._run(device, words, rows, settings)
        if device.backend != "cpu":
            require_offload(log, settings, has_images=scenario.has_images, thinks=scenario.thinks)
        return output

    def _run(
        self, device: Device, words: Sequence[str], rows: Sequence[Request], settings: str = ""
    ) -> tuple[str, str]:
        # From a pipe, timing would decide the batches, and with them the rounding.
        rows_file = self.folder / "rows.jsonl"
        rows_file.write_text("".join(json.dumps(row) + "\n" for row in rows))
        variables = dict(word.split("=") for word in settings.split() if "=" in word)
        variables |= device.environment
        command = [str(device.jet), *words, "--input", str(rows_file), "--verbose"]
        command += ["--backend", device.backend, "--threads", str(device.threads)]
        command += [word for word in settings.split() if "=" not in word]
        with tempfile.TemporaryFile(dir=self.folder) as stderr:
            try:
                done = subprocess.run(
                    command, stdout=subprocess.PIPE, stderr=stderr, env=os.environ | variables
                )
            finally:
                stderr.seek(0)
                messages = stderr.read().decode(errors="replace")
                self._add_to_log([*map("=".join, variables.items()), *command], messages)
        output = done.stdout.decode()
        if done.returncode:
            refusals = [line for line in output.split("\n") if '"error":' in line]
            lines = [*messages.splitlines()[-_LINES_QUOTED:], *refusals[:1]]
            raise Failure("\n".join([f"jet's exit status is {done.returncode}", *lines]))
        return output, messages

    def _add_to_log(self, command: Sequence[str], messages: str) -> None:
        # On a GPU, llama.cpp says much the same about every pass, which comes to megabytes.
        if len(messages) > 2 * _LOG_END:
            messages = f"{messages[:_LOG_END]}\n[...]\n{messages[-_LOG_END:]}"
        with self.log.open("a", encoding="utf-8") as log:
            log.write(f"$ {shlex.join(command)}\n{messages}\n")
