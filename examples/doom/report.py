"""Rewrite the table in docs/doom.md from the measured results."""

import argparse
import json
import sys

from benchmarks.reporting import RESULTS, ROOT, table, update_page

RESULTS_FILE = RESULTS / "doom.json"


def main() -> None:
    """Rewrite or check the page."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the page is out of date")
    check = parser.parse_args().check
    if not RESULTS_FILE.exists():
        sys.exit(f"{RESULTS_FILE} does not exist: run examples/doom/run --evaluate first")
    results = json.loads(RESULTS_FILE.read_text())
    latency, actions = results["latency_seconds"], results["actions"]
    players = {
        "jet": f"Jet, with `{results['model']}`",
        "random": f"random actions, {results['random_draws_per_seed']} games a seed",
        "commonest_action": f'always "{next(iter(actions))}"',
    }
    rewards = table(
        ["player", "mean reward", "standard error"],
        [
            [players[name], f"{reward['mean']:.2f}", f"{reward['standard_error']:.2f}"]
            for name, reward in results["reward"].items()
        ],
    )
    block = (
        f"Measured on {results['hardware']}, over {len(results['seeds'])} seeded episodes of "
        f"`{results['scenario']}`.\n\n{rewards}\n\n"
        f"Jet made {results['decisions']} decisions: "
        f"{', '.join(f'{action} {count}' for action, count in actions.items())}.\n"
        f"From frame to action took {latency['median']:.2f} s at the median, "
        f"{latency['p95']:.2f} s at the 95th percentile and {latency['max']:.2f} s at most."
    )
    update_page(ROOT / "docs" / "doom.md", {"doom-results": block}, check=check)


if __name__ == "__main__":
    main()
