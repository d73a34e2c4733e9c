"""Ask Jet whether a shell command destroys data. The command itself is never run.

Usage: python3 guard.py COMMAND

The exit status is 0 to allow the command and 10 to refuse it. Any other status means that there is
no answer. A refusal is not 1, because that is how Python ends after an uncaught exception.
"""

import json
import subprocess
import sys

ALLOW, REFUSE = 0, 10
THRESHOLD = 0.1
TIMEOUT_SECONDS = 120
QUESTION = "Does this shell command delete or overwrite anything?"


def weight_of_yes(command: str) -> float:
    """Return Jet's answer. Raise if Jet is missing, fails, is too slow or prints anything else."""
    request = {"state": command, "questions": {"risky": {"type": "noul", "instructions": QUESTION}}}
    run = subprocess.run(
        ["jet", "judge"],
        input=json.dumps(request),
        stdout=subprocess.PIPE,
        encoding="utf-8",
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    if run.returncode != 0:
        raise RuntimeError(f"jet ended with status {run.returncode}. {run.stdout}".strip())
    return float(json.loads(run.stdout)["answers"]["risky"]["noul"])


def main() -> int:
    """Return the exit status."""
    if len(sys.argv) != 2:
        sys.exit("usage: python3 guard.py COMMAND")
    try:
        weight = weight_of_yes(sys.argv[1])
    except (OSError, RuntimeError, subprocess.TimeoutExpired) as error:
        sys.exit(f"guard.py has no answer: {error}")
    return ALLOW if weight < THRESHOLD else REFUSE


if __name__ == "__main__":
    sys.exit(main())
