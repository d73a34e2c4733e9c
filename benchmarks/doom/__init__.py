"""Measure both agents of the Doom demo in real time, so run nothing beside it.

Flags after -- are those of examples/doom/run, which passes on to Jet what it does not know.
Random play draws from the agent's own actions. The best constant action and the best spin are
picked afterwards, and a lead is the mean difference by seed.
"""

from argparse import ArgumentParser, Namespace

from ..results import Measured, Results
from ..runner import Runner
from ..tables import Table, machines

_AGENTS = {"zero-shot": [], "learned": ["--learn"]}
_BASELINES = {
    "random": "random play",
    "best_constant_action": "best constant action",
    "best_spin": "best spin while firing",
}
_ESTIMATE = "{mean:.2f} ± {standard_error:.2f}"


def arguments(parser: ArgumentParser) -> None:
    parser.set_defaults(model="")
    parser.add_argument("--agents", nargs="+", choices=_AGENTS, default=list(_AGENTS))


def measure(args: Namespace, jet: Runner) -> Measured:
    from examples.doom import game, main

    from .blind import evaluate

    sizes = "--episodes 2 --seconds 5 --frames 30" if args.smoke else "--episodes 20"
    for agent in args.agents:
        words = [*_AGENTS[agent], *sizes.split(), "--output", str(jet.folder), "--model", jet.model]
        demo, flags = main.parse_arguments([*words, *jet.flags])
        episodes = main.run(demo, flags, is_shown=False)
        with game.open_game(*demo.game, hides_gun=demo.policy.hides_gun) as doom:
            found = evaluate(doom, episodes, list(demo.policy.action_by_answer.values()))
        setup = {"model": demo.model or demo.policy.model, "jet_flags": flags}
        setup |= {
            "labelled_frames": demo.frames * demo.learn,
            "episode_limit_seconds": demo.seconds,
        }
        yield {"agent": agent, "scenario": demo.map or demo.scenario}, setup | found


def tables(results: Results) -> dict[str, Table]:
    records, rows = results.load("doom"), []
    for it in records:
        row = {machines(records): f"{it['agent']}, `{it['model']}`"}
        row["seconds to act"] = "{median:.2f} ({p95:.2f})".format_map(it["latency_seconds"])
        row["reward"] = _ESTIMATE.format_map(it["reward"]["jet"])
        for name, title in _BASELINES.items():
            lead = _ESTIMATE.format_map(it["lead"][name])
            row[title] = f"{it['reward'][name]['mean']:.2f}; {lead}"
        rows.append(row)
    return {"doom": rows}
