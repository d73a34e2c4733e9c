"""What each agent asks about a frame, and what it does with each answer."""

import io
from collections.abc import Mapping
from dataclasses import dataclass

from PIL import Image

from jet_client import Request, choice, image

QUESTION_ID = "look"
_SIDE = 256


@dataclass(frozen=True)
class Policy:
    """One question about one part of the frame, and the model that suits it."""

    model: str
    crop: tuple[int, int, int, int]
    instructions: str
    action_by_answer: Mapping[str, str]
    # A model with no profile favours one answer whatever it sees, though less in some frames.
    divides_by_prior: bool = False
    # It also takes the player's own gun, when that fires, for someone.
    hides_gun: bool = False

    def request(self, frame: Image.Image) -> Request:
        """Build the question about one frame."""
        png = io.BytesIO()
        seen = frame.crop(self.crop).resize((_SIDE, _SIDE), Image.Resampling.BICUBIC)
        seen.save(png, "PNG", compress_level=1)
        question = choice(self.instructions, list(self.action_by_answer))
        return {"images": [image(png.getvalue())], "questions": {QUESTION_ID: question}}


# With no examples, a small model cannot tell left from right. It is shown only what the gun faces.
ZERO_SHOT = Policy(
    "smolvlm-500m",
    (128, 60, 192, 124),
    "Is the room empty, or is someone there?",
    {"someone is there": "shoot", "it is empty": "scan"},
    divides_by_prior=True,
    hides_gun=True,
)

# Every monster crosses the horizon, however near it is.
LEARNED = Policy(
    "smolvlm-256m",
    (0, 80, 320, 120),
    "Where is the nearest monster?",
    {
        "far left": "turn far left",
        "left": "turn left",
        "center": "shoot",
        "right": "turn right",
        "far right": "turn far right",
        "none": "look elsewhere",
    },
)
