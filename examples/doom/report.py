"""Rewrite the figures in docs/doom.md from the measured results."""

import argparse
import json
import sys
import textwrap

from benchmarks.reporting import RESULTS, ROOT, update_page

RESULTS_FILE = RESULTS / "doom.json"


def main() -> None:
    """Rewrite or check the page."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the page is out of date")
    check = parser.parse_args().check
    if not RESULTS_FILE.exists():
        sys.exit(f"{RESULTS_FILE} does not exist: run examples/doom/run --evaluate first")
    results = json.loads(RESULTS_FILE.read_text())
    latency = results["latency_seconds"]
    reward = {
        player: f"{found['mean']:.2f} ± {found['standard_error']:.2f}"
        for player, found in results["reward"].items()
    }
    block = textwrap.fill(
        f"Over {len(results['seeds'])} seeded episodes of `{results['scenario']}`, the mean reward "
        f"and its standard error are {reward['jet']} for `{results['model']}` and "
        f"{reward['random']} for random actions. From frame to action takes "
        f"{latency['median']:.2f} s at the median and {latency['p95']:.2f} s at the 95th "
        f"percentile ({results['hardware']}).",
        width=100,
    )
    update_page(ROOT / "docs" / "doom.md", {"doom-results": block}, check=check)


if __name__ == "__main__":
    main()
