"""Measure Jet. Results are saved as they come, and a repeated command reuses the model's work."""

import argparse
import importlib
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from jet_client import JetError

from .results import COMMITTED, ROOT, Results
from .runner import DEFAULT_MODEL, Runner
from .tables import markdown, update_page

BENCHMARKS = {
    "accuracy": "zero-shot, with thinking and with calibration profiles",
    "anyjev": "a zero-shot peer, on the same rows",
    "robustness": "negated questions, and states that order a wrong answer",
    "learning": "accuracy after jet learn",
    "embedders": "two peers that learn from the same labels",
    "learning-cost": "the time and memory of fitting, and of judging afterwards",
    "tags": "48 tags a message, zero-shot and learned, and what tags cost",
    "windows": "finding a sentence in a long document",
    "review": "how many wrong answers --review marks",
    "agents": "the guide's checks on answers, and the cost of jet ask --server",
    "speed": "timings beside ik_llama.cpp and llama-cpp-python",
    "server": "how jet serve shares its model between clients",
    "load": "64 clients at once get their own answers, with no leak",
    "large-lines": "the time and memory of one very large line",
    "large-files": "the memory of a million rows, and of refusing what unpacks too far",
    "large-jobs": "what --agreement saves and promises, and the intervals of jet estimate",
    "doom": "the demo's latency and reward, beside blind players",
}
OTHERS = {
    "gpu": "compare a GPU's answers with the CPU's, and time it",
    "tables": "write the saved results into docs/results.md",
}


def _module(name: str) -> Any:
    return importlib.import_module(f"benchmarks.{name.replace('-', '_')}")


def _exit_on_problems(modules: list[Any], results: Results) -> None:
    found = [it for one in modules if hasattr(one, "problems") for it in one.problems(results)]
    if found:
        sys.exit("\n".join(f"error: {problem}" for problem in found))


def _tables(parser: argparse.ArgumentParser, words: list[str]) -> None:
    parser.add_argument("--check", action="store_true", help="only fail if the page is out of date")
    parser.add_argument("--page", type=Path, default=ROOT / "docs/results.md")
    args, modules = parser.parse_args(words), list(map(_module, BENCHMARKS))
    tables = {name: it for one in modules for name, it in one.tables(args.results).items()}
    update_page(args.page, tables, check=args.check)
    _exit_on_problems(modules, args.results)


def _measure(name: str, parser: argparse.ArgumentParser, words: list[str]) -> None:
    module, add = _module(name), parser.add_argument
    parser.description = module.__doc__
    add("--model", default=DEFAULT_MODEL, help="in place of the benchmark's usual one")
    add("--threads", type=int, help="for Jet and its peers")
    add("--data", type=Path, help="a folder with copies of the public sets (default: download)")
    add("--work", type=Path, default=ROOT / "target/benchmarks", help="for files that runs reuse")
    add("--smoke", action="store_true", help="try it on a few rows, and save under --work")
    getattr(module, "arguments", lambda _: None)(parser)
    end = words.index("--") if "--" in words else len(words)
    args, flags = parser.parse_args(words[:end]), words[end + 1 :]
    # The limit is the most rows to take of anything.
    args.jet_flags, args.limit = flags, 12 if args.smoke else None
    if args.smoke:
        args.work /= "smoke"
        args.results = Results(args.work)
    folder = args.work.absolute() / re.sub(r"[^\w.-]+", "_", " ".join([args.model or name, *flags]))
    folder.mkdir(parents=True, exist_ok=True)
    jet = Runner(folder, args.model, flags).under(
        f"--threads {args.threads}" if args.threads else ""
    )
    for key, figures in module.measure(args, jet):
        args.results.save(name, key, figures)
    print(*(markdown(it) for it in module.tables(args.results).values() if it), sep="\n\n")
    # The limits are for full sizes.
    _exit_on_problems([] if args.smoke else [module], args.results)


def main(words: list[str]) -> None:
    commands, raw = BENCHMARKS | OTHERS, argparse.RawDescriptionHelpFormatter
    listed = "\n".join(f"  {name:15}{summary}" for name, summary in commands.items())
    first = argparse.ArgumentParser("benchmarks/run", None, __doc__, listed, formatter_class=raw)
    first.add_argument("name", choices=commands, metavar="NAME", help="NAME --help says more")
    name = first.parse_args(words[:1]).name
    if name == "gpu":
        sys.exit(_module("gpu.main").main(words[1:]))
    parser = argparse.ArgumentParser(f"benchmarks/run {name}", formatter_class=raw)
    parser.add_argument("--results", type=Results, default=COMMITTED, metavar="FOLDER")
    if name == "tables":
        return _tables(parser, words[1:])
    parser.epilog = "Flags after -- go to Jet."
    _measure(name, parser, words[1:])


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (JetError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("interrupted; the results so far are saved")
