"""Render every chat template in a folder with jinja2, set up as transformers sets it up.

Prints one JSON array, which `src/chat/tests/jinja2.rs` compares with Jet's output.
"""

import itertools
import json
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NoReturn

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

JETS_DATE = datetime(2025, 1, 15, 12, tzinfo=UTC)
SYSTEM = {"role": "system", "content": "SYS"}
USER = {"role": "user", "content": "USR"}
REPLY = {"role": "assistant", "content": "ANS"}
REASONED = REPLY | {"reasoning_content": "WHY", "reasoning": "WHY", "thinking": "WHY"}
CONVERSATIONS = [[USER], [SYSTEM, USER], [USER, REPLY], [USER, REASONED], [SYSTEM, USER, REPLY]]


def refuse(message: str) -> NoReturn:
    raise TemplateError(message)


def to_json(value: object, ensure_ascii: bool = False, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, indent=indent)


def renderings(path: Path) -> Iterator[dict[str, object]]:
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    environment.filters["tojson"] = to_json
    environment.globals.update(raise_exception=refuse, strftime_now=JETS_DATE.strftime)
    template = environment.from_string(path.read_text(encoding="utf-8"))
    for messages, thinking in itertools.product(CONVERSATIONS, [False, True]):
        generate = messages[-1] is USER
        try:
            text = template.render(
                messages=messages,
                add_generation_prompt=generate,
                enable_thinking=thinking,
                thinking=thinking,
                tools=None,
                documents=None,
                bos_token="<s>",
                eos_token="</s>",
            )
        except TemplateError:
            text = None
        yield {
            "name": path.stem,
            "messages": messages,
            "generate": generate,
            "thinking": thinking,
            "text": text,
        }


if __name__ == "__main__":
    paths = sorted(Path(sys.argv[1]).glob("*.jinja"))
    json.dump([rendering for path in paths for rendering in renderings(path)], sys.stdout)
