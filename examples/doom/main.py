"""Let a vision model play Doom through Jet. Flags not listed here go to `jet judge-multimodal`."""

import argparse
import contextlib
import itertools
import json
import logging
import signal
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TextIO

from PIL import Image

from jet_client import Jet, JetError

from .episodes import Episode, play
from .game import FRAME_SIZE, SCENARIOS, Game, GameError, open_game
from .lessons import labelled_requests, learn
from .pilot import Decision, Pilot
from .tactics import LEARNED, UNLABELLED
from .views import Recording, Window, has_display

_FORMAT_VERSION = 1
_INTERRUPTED = 130

View = Window | Recording


def parse_arguments(words: list[str]) -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser("examples/doom/run", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--learn", action="store_true", help="first learn from frames that the game labels")
    add("--frames", type=int, default=1000, help="how many to learn from (default: %(default)s)")
    add("--model", help=f"default: {UNLABELLED.model}, or {LEARNED.model} with --learn")
    add("--image-max-tokens", help="default: 16, or 64 with another model")
    add("--scenario", choices=SCENARIOS, default=SCENARIOS[0], help="default: %(default)s")
    add("--map", help="play a level of the IWAD, such as map01 or e1m1, and not a scenario")
    add("--iwad", type=Path, help="your own game file (default: Freedoom 2)")
    add("--episodes", type=int, default=3, help="default: %(default)s")
    add("--seconds", type=float, default=20, help="the longest episode (default: %(default)s)")
    add("--seed", type=int, default=1, help="of the first episode (default: %(default)s)")
    add("--headless", action="store_true", help="write a GIF even where there is a display")
    add("--output", type=Path, default=Path("doom-output"), help="default: %(default)s")
    arguments, jet_flags = parser.parse_known_args(words)
    arguments.tactic = LEARNED if arguments.learn else UNLABELLED
    arguments.game = arguments.scenario, arguments.map, arguments.iwad, arguments.seconds
    if arguments.frames < 1:
        parser.error("--frames must be at least 1")
    if arguments.episodes < 1:
        parser.error("--episodes must be at least 1")
    if not 1 <= arguments.seconds <= 86_400:
        parser.error("--seconds must be from 1 to 86400")
    if not 0 <= arguments.seed < 2**31:
        parser.error("--seed must be from 0 to 2147483647")
    if arguments.iwad and not arguments.iwad.is_file():
        parser.error(f"there is no IWAD at {arguments.iwad}")
    has_model_path = any(flag.startswith("--model-path") for flag in jet_flags)
    model = None if has_model_path else arguments.model or arguments.tactic.model
    # Not every model can make so few tokens of an image as SmolVLM.
    tokens = "16" if model in (LEARNED.model, UNLABELLED.model) else "64"
    own_flags = ["--image-max-tokens", arguments.image_max_tokens or tokens]
    return arguments, [*own_flags, *(["--model", model] if model else []), *jet_flags]


def _play_logged(game: Game, pilot: Pilot, seed: int, view: View | None, log: TextIO) -> Episode:
    latest = None

    def record(event: str, **fields: object) -> None:
        line = {"format_version": _FORMAT_VERSION, "event": event, "seed": seed, **fields}
        print(json.dumps(line), file=log, flush=True)

    def watch(decision: Decision | None) -> None:
        nonlocal latest
        if decision is not None:
            latest = decision
            record("decision", **asdict(decision))
        if view is not None:
            view.show(game, latest)

    episode = play(game, pilot, seed, watch)
    record("episode", reward=episode.reward, tics=episode.tics)
    print(f"Seed {seed}: reward {episode.reward:g}, {len(episode.decisions)} decisions")
    return episode


def run(arguments: argparse.Namespace, jet_flags: list[str], *, is_shown: bool) -> list[Episode]:
    """Learn if asked to, and play the episodes."""
    arguments.output.mkdir(parents=True, exist_ok=True)
    seeds = range(arguments.seed, arguments.seed + arguments.episodes)
    profile_flags = []
    if arguments.learn:
        with open_game(*arguments.game, labelled=True) as game:
            requests = list(itertools.islice(labelled_requests(game, seeds), arguments.frames))
        profile_flags = ["--profile", str(learn(requests, arguments.output, jet_flags))]
    with contextlib.ExitStack() as stack:
        game = stack.enter_context(open_game(*arguments.game, hides_gun=arguments.tactic.hides_gun))
        jet = stack.enter_context(Jet(multimodal=True, flags=[*jet_flags, *profile_flags]))
        # The monsters would otherwise win while the model is still downloading.
        jet.decide(arguments.tactic.request(Image.new("RGB", FRAME_SIZE)))
        log = stack.enter_context((arguments.output / "log.jsonl").open("w"))
        view: View | None = None
        if is_shown:
            windowed = has_display() and not arguments.headless
            gif = arguments.output / "play.gif"
            view = Window(arguments.tactic) if windowed else Recording(arguments.tactic, gif)
            stack.callback(view.close)
        pilot = Pilot(jet, arguments.tactic)
        episodes = [_play_logged(game, pilot, seed, view, log) for seed in seeds]
        jet.kill()  # Nobody needs the decision that is still in flight.
    return episodes


def main() -> None:
    """Play, and turn each way of ending into an exit status."""
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    # Doom's process would outlive a plain termination of this one, and a shell starts a background
    # job with interrupts ignored.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        run(*parse_arguments(sys.argv[1:]), is_shown=True)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except (JetError, GameError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
