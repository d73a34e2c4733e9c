"""Doom, one tic at a time, for a player who stands, turns and shoots."""

import contextlib
import signal
import struct
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import vizdoom
from PIL import Image
from vizdoom import Button

TICS_PER_SECOND = 35
FRAME_SIZE = (320, 200)
SCENARIOS = ("defend_the_center", "defend_the_line", "deadly_corridor", "health_gathering", "basic")


@dataclass(frozen=True)
class Action:
    """A turn to the right, and whether to hold the trigger until the next action."""

    degrees: float
    shoots: bool = False


ACTIONS = {
    "turn far left": Action(-31),
    "turn left": Action(-11),
    "shoot": Action(0, shoots=True),
    "turn right": Action(11),
    "turn far right": Action(31),
    "scan": Action(20),
    "look elsewhere": Action(60),
}
# A turn is a flick of the mouse, so its size does not depend on when the next decision comes.
_TICS_PER_TURN = 3
_BUTTONS = [Button.ATTACK, Button.TURN_LEFT_RIGHT_DELTA]


class GameError(Exception):
    """Doom could not start, or ended on its own."""


class Game:
    """A running Doom."""

    def __init__(self, doom: vizdoom.DoomGame) -> None:
        self._doom = doom
        self._action = Action(0)
        self._turn_ends_at = 0
        self.tic = 0

    def play(self, seed: int, *, in_real_time: bool = False) -> Iterator[int]:
        """Yield each tic before it runs. The same seed and actions give the same episode."""
        self._doom.set_seed(seed)
        self._doom.new_episode()
        self.tic, started = 0, time.monotonic()
        self.act(Action(0))
        while not self._doom.is_episode_finished():
            yield self.tic
            degrees = self._action.degrees / _TICS_PER_TURN if self.turning else 0
            self._doom.make_action([self._action.shoots, degrees])
            self.tic += 1
            if in_real_time:
                time.sleep(max(0, started + self.tic / TICS_PER_SECOND - time.monotonic()))

    @property
    def reward(self) -> float:
        """The episode's reward so far."""
        return float(self._doom.get_total_reward())

    @property
    def turning(self) -> bool:
        """Whether the view is still swinging, so that a frame would be out of date at once."""
        return self.tic < self._turn_ends_at

    def frame(self) -> Image.Image:
        """Return what the player sees now."""
        return Image.fromarray(self._doom.get_state().screen_buffer)

    def monsters(self) -> list[vizdoom.Label]:
        """List the living monsters in the frame, if the game was opened as `labelled`."""
        return [it for it in self._doom.get_state().labels or [] if it.object_category == "Monster"]

    def act(self, action: Action) -> None:
        """Start an action, in place of the last."""
        self._action = action
        self._turn_ends_at = self.tic + (_TICS_PER_TURN if action.degrees else 0)


def _levels(iwad: Path) -> list[str]:
    data = iwad.read_bytes()
    try:
        magic, count, start = struct.unpack_from("<4sII", data)
        names = [name for (name,) in struct.iter_unpack("8x8s", data[start : start + 16 * count])]
    except struct.error:
        magic, names = b"", []
    if magic not in (b"IWAD", b"PWAD"):
        raise GameError(f"{iwad} is not a WAD file")
    # A level is the entry before its list of things.
    levels = [name for name, following in pairwise(names) if following.startswith(b"THINGS")]
    return [name.rstrip(b"\0").decode("latin-1").lower() for name in levels]


def _configure(scenario: str, level: str | None, iwad: Path | None) -> vizdoom.DoomGame:
    iwad = iwad or Path(vizdoom.__file__).with_name("freedoom2.wad")
    # Given a level that it cannot find, Doom hangs. The scenarios stand in for map01.
    levels, needed = _levels(iwad), (level or "map01").lower()
    if needed not in levels:
        raise GameError(f"{iwad.name} has no {needed}: give --map one of {', '.join(levels)}")
    doom = vizdoom.DoomGame()
    doom.set_doom_game_path(str(iwad.resolve()))
    if level is None:
        doom.load_config(str(Path(vizdoom.scenarios_path, f"{scenario}.cfg")))
    else:
        doom.set_doom_map(level)
        doom.set_kill_reward(1)
        doom.set_death_penalty(1)
    doom.set_available_buttons(_BUTTONS)
    doom.set_screen_resolution(vizdoom.ScreenResolution.RES_320X200)
    doom.set_screen_format(vizdoom.ScreenFormat.RGB24)
    # The status bar would lift the horizon, along which the agents look.
    doom.set_render_hud(False)
    doom.set_window_visible(False)
    return doom


def _start(doom: vizdoom.DoomGame, folder: str) -> None:
    # Doom inherits this mask. If Ctrl-C ended it too, its error would race with our own clean-up.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        # Doom leaves its settings in the folder that it starts in.
        with contextlib.chdir(folder):
            doom.init()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


@contextlib.contextmanager
def open_game(
    scenario: str,
    level: str | None,
    iwad: Path | None,
    seconds: float,
    *,
    labelled: bool = False,
    hides_gun: bool = False,
) -> Iterator[Game]:
    """Run a scenario, or a level of the IWAD, in episodes of at most `seconds`."""
    doom = _configure(scenario, level, iwad)
    doom.set_render_weapon(not hides_gun)
    doom.set_labels_buffer_enabled(labelled)
    doom.set_episode_timeout(doom.get_episode_start_time() + round(seconds * TICS_PER_SECOND))
    with tempfile.TemporaryDirectory() as scratch:
        try:
            _start(doom, scratch)
            yield Game(doom)
        except (
            vizdoom.FileDoesNotExistException,
            vizdoom.ViZDoomErrorException,
            vizdoom.ViZDoomUnexpectedExitException,
        ) as error:
            raise GameError(f"Doom stopped: {error}") from error
        finally:
            doom.close()
