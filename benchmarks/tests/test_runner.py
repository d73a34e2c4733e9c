import subprocess
import sys

import pytest

from benchmarks.runner import cost_of


def test_a_peak_is_the_programs_own_whatever_the_benchmark_holds():
    held = b"a" * (300 << 20)
    _, small, _ = cost_of([sys.executable, "-c", "pass"])
    _, large, printed = cost_of([sys.executable, "-c", "print(len(b'a' * (150 << 20)) >> 20)"])
    assert small < 100 < large < len(held) >> 20
    assert int(printed) == 150


def test_an_unexpected_status_is_an_error():
    with pytest.raises(subprocess.CalledProcessError, match="status 3"):
        cost_of([sys.executable, "-c", "raise SystemExit(3)"])
