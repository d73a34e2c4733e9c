"""The generated models."""

import json
import re
import shlex
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from jet_client import Request

from ..results import ROOT
from .background import Job
from .steps import Figures


def tiny_models(generator: Path) -> dict[str, list[Path]]:
    """Return each tiny model's file, and then any projector's."""
    listed = json.loads(subprocess.check_output([generator, "tiny"]))
    return {name: [Path(file) for file in files] for name, files in listed.items()}


def words_of(requests: Iterable[Request]) -> list[str]:
    """Return the words of these requests and of Jet's templates, as a tokeniser meets them."""
    texts = [json.dumps([one.get("state"), one["questions"]]) for one in requests]
    texts += [file.read_text() for file in ROOT.glob("templates/**/*.tera")]
    words = {word for text in texts for word in re.findall("[A-Za-z]+", text)}
    return sorted(space + word for word in words | {"Yes", "No"} for space in ("", " "))


class Models:
    """Starts writing the large models, which `layers` names, into a folder."""

    def __init__(
        self, generator: Path, layers: Mapping[str, int], words: Iterable[str], folder: Path
    ) -> None:
        self._generator, self._layers = generator, layers
        # Each model's file, and then any projector's.
        self.files = {name: [folder / f"{name}.gguf"] for name in layers}
        self.jobs: dict[str, Job] = {}
        word_list = folder / "words.txt"
        word_list.write_text("\n".join(words))
        for name, count in layers.items():
            program, source, file = map(
                shlex.quote, map(str, [generator, word_list, *self.files[name]])
            )
            # Without `sync`, the system would write the file out during the timings.
            command = f"{program} {name} {count} <{source} >{file} && sync {file}"
            self.jobs[name] = Job(command, folder / f"{name}.log")

    def write_tiny(self) -> Figures:
        tiny = tiny_models(self._generator)
        self.files |= tiny
        return {"models": len(tiny)}

    def wait_for(self, name: str) -> Figures:
        self.jobs[name].wait()
        return {"layers": self._layers[name], "mib": self.files[name][0].stat().st_size >> 20}
