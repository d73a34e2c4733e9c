"""What the benchmark takes from Cargo's target folder, and keeps there between runs."""

import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.reporting import ROOT, write_json

from .records import FORMAT_VERSION, Peak

_TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
_KEPT = _TARGET / "speed"
_EXAMPLES = _TARGET / "release" / "examples"


def remembered(key: object, compute: Callable[[], object]) -> Any:
    """Return what `compute` gave the first time for this key. Both must be JSON."""
    name = hashlib.sha256(json.dumps([FORMAT_VERSION, key]).encode()).hexdigest()
    path = _KEPT / f"{name}.json"
    if not path.exists():
        write_json(path, {"value": compute()})
    return json.loads(path.read_text())["value"]


def processor_peak(threads: int) -> Peak | None:
    """Measure the processor, if jet-kernels' example for that is built."""
    program = _EXAMPLES / "peak"
    if not program.exists():
        print(f"skipped: the shares of the peak, as {program} is not built", file=sys.stderr)
        return None
    peak: Peak = json.loads(subprocess.check_output([program, str(threads)]))
    return peak


def generated_model(example: str) -> Path:
    """Return the model that an example of jet-testkit writes, written afresh if that is newer."""
    program, model = _EXAMPLES / example, _KEPT / f"{example}-q4_k.gguf"
    if not program.exists():
        sys.exit(
            f"error: {program} is not built: run this without JET_BIN, or set CARGO_TARGET_DIR"
        )
    if not model.exists() or model.stat().st_mtime < program.stat().st_mtime:
        _KEPT.mkdir(exist_ok=True)
        partial = model.with_suffix(".partial")
        with partial.open("wb") as file:
            subprocess.run([program], stdout=file, check=True)
            # Or else the system writes it out during the timings.
            os.fsync(file.fileno())
        partial.replace(model)
    return model
