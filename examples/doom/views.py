"""Shows the game with Jet's question and answer beside it, in a window or as a GIF."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from .agent import Decision
from .game import FRAME_SIZE, TICS_PER_SECOND, Game
from .policies import Policy

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame

_SIZE = (FRAME_SIZE[0] + 240, FRAME_SIZE[1])
_ROW_HEIGHT = 18
_BAR_WIDTH = 100
_FONT = ImageFont.load_default(12)
_TICS_PER_GIF_FRAME = 5

#: Shows a tic, with the latest decision.
View = Callable[[Game, Decision | None], None]


def has_display() -> bool:
    """Tell whether a window can be opened."""
    named = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return sys.platform == "darwin" or bool(named)


def _panel(game: Game, policy: Policy, decision: Decision | None) -> Image.Image:
    panel = Image.new("RGB", _SIZE, "black")
    panel.paste(game.frame())
    draw = ImageDraw.Draw(panel)
    # Without smoothing, the text needs only one of a GIF's few colours.
    draw.fontmode = "1"
    crop_left, crop_top, crop_right, crop_bottom = policy.crop
    draw.rectangle((crop_left, crop_top, crop_right - 1, crop_bottom - 1), outline="white")
    left = FRAME_SIZE[0] + 6
    draw.text((left, 3), policy.instructions, "white", _FONT)
    for row, (answer, action) in enumerate(policy.action_by_answer.items()):
        top = 25 + row * _ROW_HEIGHT
        colour = "lime" if decision and decision.action == action else "white"
        draw.text((left, top), answer, colour, _FONT)
        if decision:
            probability = decision.weights[action]
            draw.text((left + 100, top), f"{probability:.2f}", colour, _FONT)
            bar = left + 128
            draw.rectangle((bar, top + 3, bar + probability * _BAR_WIDTH, top + 12), colour)
    status = (
        f"{decision.action}, after {decision.latency_seconds:.2f} s" if decision else "deciding"
    )
    progress = f"time {game.tic / TICS_PER_SECOND:.1f} s, reward {game.reward:g}"
    draw.multiline_text((left, 168), f"{status}\n{progress}", "white", _FONT, spacing=2)
    return panel


@contextmanager
def window(policy: Policy) -> Iterator[View]:
    """A live view. Closing it acts like Ctrl-C."""
    pygame.display.init()
    pygame.display.set_caption("Jet plays Doom")
    screen = pygame.display.set_mode((2 * _SIZE[0], 2 * _SIZE[1]))

    def show(game: Game, decision: Decision | None) -> None:
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            raise KeyboardInterrupt
        surface = pygame.image.frombytes(_panel(game, policy, decision).tobytes(), _SIZE, "RGB")
        screen.blit(pygame.transform.scale(surface, screen.get_size()), (0, 0))
        pygame.display.flip()

    try:
        yield show
    finally:
        pygame.display.quit()


@contextmanager
def recording(policy: Policy, path: Path) -> Iterator[View]:
    """A GIF at seven frames a second, which is written however the game ends."""
    frames: list[Image.Image] = []

    def show(game: Game, decision: Decision | None) -> None:
        if game.tic % _TICS_PER_GIF_FRAME == 0:
            frames.append(_panel(game, policy, decision).quantize(48, Image.Quantize.FASTOCTREE))

    try:
        yield show
    finally:
        if frames:
            duration = 1000 * _TICS_PER_GIF_FRAME // TICS_PER_SECOND
            frames[0].save(path, save_all=True, append_images=frames[1:], duration=duration, loop=0)
            print(f"Wrote {path}", file=sys.stderr)
