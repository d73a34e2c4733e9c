"""Shows the game with Jet's question and answer beside it, in a window or as a GIF."""

import os
import sys
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from .game import FRAME_SIZE, TICS_PER_SECOND, Game
from .pilot import Decision
from .tactics import Tactic

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame

_SIZE = (FRAME_SIZE[0] + 240, FRAME_SIZE[1])
_ROW_HEIGHT = 18
_BAR_WIDTH = 100
_FONT = ImageFont.load_default(12)
_TICS_PER_GIF_FRAME = 5


def has_display() -> bool:
    """Tell whether a window can be opened."""
    named = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return sys.platform == "darwin" or bool(named)


def _panel(game: Game, tactic: Tactic, decision: Decision | None) -> Image.Image:
    panel = Image.new("RGB", _SIZE, "black")
    panel.paste(game.frame())
    draw = ImageDraw.Draw(panel)
    # Without smoothing, the text needs only one of a GIF's few colours.
    draw.fontmode = "1"
    crop_left, crop_top, crop_right, crop_bottom = tactic.crop
    draw.rectangle((crop_left, crop_top, crop_right - 1, crop_bottom - 1), outline="white")
    left = FRAME_SIZE[0] + 6
    draw.text((left, 3), tactic.instructions, "white", _FONT)
    for row, (answer, action) in enumerate(tactic.action_by_answer.items()):
        top = 25 + row * _ROW_HEIGHT
        colour = "lime" if decision and decision.action == action else "white"
        draw.text((left, top), answer, colour, _FONT)
        if decision:
            weight = decision.weights[action]
            draw.text((left + 100, top), f"{weight:.2f}", colour, _FONT)
            bar = left + 128
            draw.rectangle((bar, top + 3, bar + weight * _BAR_WIDTH, top + 12), colour)
    status = (
        f"{decision.action}, after {decision.latency_seconds:.2f} s" if decision else "deciding"
    )
    progress = f"time {game.tic / TICS_PER_SECOND:.1f} s, reward {game.reward:g}"
    draw.multiline_text((left, 168), f"{status}\n{progress}", "white", _FONT, spacing=2)
    return panel


class Window:
    """A live view. Closing it acts like Ctrl-C."""

    def __init__(self, tactic: Tactic) -> None:
        self._tactic = tactic
        pygame.display.init()
        pygame.display.set_caption("Jet plays Doom")
        self._screen = pygame.display.set_mode((2 * _SIZE[0], 2 * _SIZE[1]))

    def show(self, game: Game, decision: Decision | None) -> None:
        """Draw this tic."""
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            raise KeyboardInterrupt
        surface = pygame.image.frombytes(
            _panel(game, self._tactic, decision).tobytes(), _SIZE, "RGB"
        )
        self._screen.blit(pygame.transform.scale(surface, self._screen.get_size()), (0, 0))
        pygame.display.flip()

    def close(self) -> None:
        """Take the window down."""
        pygame.display.quit()


class Recording:
    """A GIF at seven frames a second, written on closing."""

    def __init__(self, tactic: Tactic, path: Path) -> None:
        self._tactic = tactic
        self._path = path
        self._frames: list[Image.Image] = []

    def show(self, game: Game, decision: Decision | None) -> None:
        """Keep this tic, if it is one of the GIF's."""
        if game.tic % _TICS_PER_GIF_FRAME == 0:
            self._frames.append(
                _panel(game, self._tactic, decision).quantize(48, Image.Quantize.FASTOCTREE)
            )

    def close(self) -> None:
        """Write what was played, however the game ended."""
        if self._frames:
            first, *rest = self._frames
            milliseconds = 1000 * _TICS_PER_GIF_FRAME // TICS_PER_SECOND
            first.save(self._path, save_all=True, append_images=rest, duration=milliseconds, loop=0)
            print(f"Wrote {self._path}", file=sys.stderr)
