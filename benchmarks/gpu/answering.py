"""Has the CPU and a device answer the scenarios, and makes sure which of them did."""

import json
import re
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from jet_client import Request, Response

from ..runner import Runner
from .comparing import compare
from .scenarios import Scenario
from .steps import Failure, Figures, require_success

# The characters that are kept from each end of a run's messages.
_LOG_END = 20_000
# Mesa's software device.
_SOFTWARE = "llvmpipe"


def require_offload(log: str, command: str) -> None:
    """Fail unless llama.cpp's log puts on a GPU all that the command asks for."""
    gpu = r"(CUDA|Vulkan)\d+"
    asked = re.search(r"--gpu-layers (\d+)", command)
    layers = rf"{asked[1]}/\d+" if asked else r"(\d+)/\1"
    signs = {
        "the layers": f"offloaded {layers} layers to GPU",
        "the weights": f"{gpu} model buffer size",
        "the computation": f"{gpu} compute buffer size",
    }
    if "--mmproj-path" in command:
        signs["the image encoder"] = f"CLIP using {gpu} backend"
    if "--thinking" not in command and "JET_READOUT=host" not in command:
        signs["the softmax"] = "setting backend sampler"
    for part, sign in signs.items():
        if not re.search(sign, log):
            raise Failure(f"llama.cpp's log does not show {part} on the GPU")


@dataclass
class Checker:
    """Runs Jet, and adds its messages to a log."""

    cpu: Runner
    device: Runner
    log: Path
    #: Each model's file, and then any projector's.
    files: dict[str, list[Path]] = field(default_factory=dict)
    # For each scenario, its flags with any profile, and the CPU's responses.
    _expected: dict[str, tuple[list[str], list[Response]]] = field(default_factory=dict)
    _device_name: str = ""

    def write_tiny_models(self) -> Figures:
        listed = json.loads(subprocess.check_output([self.cpu.example("gpu-models"), "tiny"]))
        self.files |= {name: list(map(Path, files)) for name, files in listed.items()}
        return {"models": len(listed)}

    def start(self) -> Figures:
        """Fail unless the device's backend can load a model."""
        _, log = self._run(self.device, "tiny-dense", ["judge"], [])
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

    def expected(self, it: Scenario) -> tuple[list[str], list[Response]]:
        """Do the CPU's part of a scenario, unless that is done."""
        if it.name not in self._expected:
            flags = list(it.flags)
            if it.labelled:
                jet = self.device if it.learns_on_device else self.cpu
                words = ["learn", "--multimodal"] if it.has_images else ["learn"]
                profile = jet.folder / f"{it.name}.profile.json"
                profile.write_text(self._run(jet, it.model, words, it.labelled)[0], "utf-8")
                flags += ["--profile", str(profile)]
            self._expected[it.name] = flags, self._judge(self.cpu, it, flags)
        return self._expected[it.name]

    def check(self, scenario: Scenario, settings: str) -> Figures:
        """Compare the device's answers under these settings with the CPU's."""
        flags, expected = self.expected(scenario)
        found = self._judge(self.device.under(settings), scenario, flags)
        return compare(expected, found, scenario.tolerance, thinks="--thinking" in flags)

    def _judge(self, jet: Runner, it: Scenario, flags: Sequence[str]) -> list[Response]:
        verb = "judge-multimodal" if it.has_images else "judge"
        output, _ = self._run(jet, it.model, [verb, "--explain", *flags], it.requests)
        # A thought may hold characters at which `splitlines` would also cut.
        return [json.loads(line) for line in output.split("\n") if line]

    def _run(
        self, jet: Runner, model: str, words: list[str], rows: Sequence[Request]
    ) -> tuple[str, str]:
        # From a pipe, timing would decide the batches, and with them the rounding.
        words = [*words, "--input", str(jet.write("rows", rows)), "--verbose"]
        jet = jet.on(*self.files[model])
        command = shlex.join([*map("=".join, jet.environment.items()), *jet.command(*words)])
        with tempfile.TemporaryFile("w+", errors="replace", dir=jet.folder) as stderr:
            try:
                output, status = jet.run(*words, stderr=stderr), 0
            except subprocess.CalledProcessError as error:
                output, status = error.stdout.decode(), error.returncode
            finally:
                stderr.seek(0)
                self._add_to_log(command, log := stderr.read())
        require_success(status, log, *[it for it in output.split("\n") if '"error":' in it][:1])
        if rows and "cpu" not in jet.flags:
            require_offload(log, command)
        return output, log

    def _add_to_log(self, command: str, messages: str) -> None:
        # On a GPU, llama.cpp says much the same about every pass, which comes to megabytes.
        if len(messages) > 2 * _LOG_END:
            messages = f"{messages[:_LOG_END]}\n[...]\n{messages[-_LOG_END:]}"
        with self.log.open("a", encoding="utf-8") as log:
            log.write(f"$ {command}\n{messages}\n")
