"""Measure both pilots of the Doom demo in real time, so run nothing beside it.

Flags after -- are those of examples/doom/run, which passes on to Jet what it does not know.
Random play draws from the pilot's own actions. The best constant action and the best spin are
picked afterwards, and a lead is the mean difference by seed.
"""

from argparse import ArgumentParser, Namespace

from ..results import Measured, Results
from ..runner import Runner
from ..tables import Table, machines

_PILOTS = {"zero-shot": [], "learned": ["--learn"]}
_RIVALS = {
    "random": "random play",
    "best_constant_action": "best constant action",
    "best_spin": "best spin while firing",
}
_ESTIMATE = "{mean:.2f} ± {standard_error:.2f}"


def arguments(parser: ArgumentParser) -> None:
    parser.set_defaults(model="")
    parser.add_argument("--pilots", nargs="+", choices=_PILOTS, default=list(_PILOTS))


def measure(args: Namespace, jet: Runner) -> Measured:
    from examples.doom import game, main

    from .blind import evaluate

    sizes = "--episodes 2 --seconds 5 --frames 30" if args.smoke else "--episodes 20"
    for pilot in args.pilots:
        words = [*_PILOTS[pilot], *sizes.split(), "--output", str(jet.folder), "--model", jet.model]
        demo, flags = main.parse_arguments([*words, *jet.flags])
        episodes = main.run(demo, flags, is_shown=False)
        with game.open_game(*demo.game, hides_gun=demo.tactic.hides_gun) as doom:
            found = evaluate(doom, episodes, list(demo.tactic.action_by_answer.values()))
        setup = {"model": demo.model or demo.tactic.model, "jet_flags": flags}
        setup |= {
            "labelled_frames": demo.frames * demo.learn,
            "episode_limit_seconds": demo.seconds,
        }
        yield {"pilot": pilot, "scenario": demo.map or demo.scenario}, setup | found


def tables(results: Results) -> dict[str, Table]:
    records, rows = results.load("doom"), []
    for it in records:
        row = {machines(records): f"{it['pilot']}, `{it['model']}`"}
        row["seconds to act"] = "{median:.2f} ({p95:.2f})".format_map(it["latency_seconds"])
        row["reward"] = _ESTIMATE.format_map(it["reward"]["jet"])
        for rival, title in _RIVALS.items():
            row[title] = (
                f"{it['reward'][rival]['mean']:.2f}; {_ESTIMATE.format_map(it['lead'][rival])}"
            )
        rows.append(row)
    return {"doom": rows}
