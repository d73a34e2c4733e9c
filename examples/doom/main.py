"""Let a vision model play Doom through Jet. Flags not listed here go to `jet judge-multimodal`."""

import argparse
import contextlib
import itertools
import logging
import signal
import sys
from pathlib import Path

from PIL import Image

from jet_client import Jet, JetError

from .agent import Agent
from .episodes import Episode, play
from .game import FRAME_SIZE, SCENARIOS, GameError, open_game
from .labelling import labelled_requests, learn
from .policies import LEARNED, ZERO_SHOT
from .views import has_display, recording, window

_INTERRUPTED = 130


def parse_arguments(words: list[str]) -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser("examples/doom/run", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--learn", action="store_true", help="first learn from frames that the game labels")
    add("--frames", type=int, default=1000, help="how many to learn from (default: %(default)s)")
    add("--model", help=f"default: {ZERO_SHOT.model}, or {LEARNED.model} with --learn")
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
    arguments.policy = LEARNED if arguments.learn else ZERO_SHOT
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
    model = None if has_model_path else arguments.model or arguments.policy.model
    # Not every model can make so few tokens of an image as SmolVLM.
    tokens = "16" if model in (LEARNED.model, ZERO_SHOT.model) else "64"
    own_flags = ["--image-max-tokens", arguments.image_max_tokens or tokens]
    return arguments, [*own_flags, *(["--model", model] if model else []), *jet_flags]


def run(arguments: argparse.Namespace, jet_flags: list[str], *, is_shown: bool) -> list[Episode]:
    """Learn if asked to, and play the episodes."""
    arguments.output.mkdir(parents=True, exist_ok=True)
    seeds = range(arguments.seed, arguments.seed + arguments.episodes)
    policy, profile_flags = arguments.policy, []
    if arguments.learn:
        with open_game(*arguments.game, labelled=True) as game:
            requests = list(itertools.islice(labelled_requests(game, seeds), arguments.frames))
        profile_flags = ["--profile", str(learn(requests, arguments.output, jet_flags))]
    with contextlib.ExitStack() as stack:
        game = stack.enter_context(open_game(*arguments.game, hides_gun=policy.hides_gun))
        jet = stack.enter_context(Jet(multimodal=True, flags=[*jet_flags, *profile_flags]))
        # The monsters would otherwise win while the model is still downloading.
        jet.decide(policy.request(Image.new("RGB", FRAME_SIZE)))
        log = stack.enter_context((arguments.output / "log.jsonl").open("w"))
        view = None
        if is_shown:
            windowed, gif = has_display() and not arguments.headless, arguments.output / "play.gif"
            view = stack.enter_context(window(policy) if windowed else recording(policy, gif))
        agent = Agent(jet, policy)
        episodes = [play(game, agent, seed, view, log) for seed in seeds]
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
