"""Write tests/fixtures/transformers/MODEL.json: what transformers makes of a few prompts.

Nothing of Jet runs here, so the fixture checks its importer, chat template, tokeniser and scorer
from outside. Run it as:

    "$(scripts/python-env transformers scripts/transformers-requirements.txt)" \
        scripts/transformers-fixture.py MODEL
"""

import argparse
import json
from datetime import date
from pathlib import Path
from typing import Any

import jinja2
import torch
import transformers

# Jet's names, each with its repository and revision.
MODELS = {
    "smollm2-135m": (
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    ),
    "granite-3.3-2b": (
        "ibm-granite/granite-3.3-2b-instruct",
        "707f574c62054322f6b5b04b6d075f0a8f05e0f0",
    ),
    "smollm3-3b": ("HuggingFaceTB/SmolLM3-3B", "fcdab600285a1a9288ed2b08a38e2499bb9cca79"),
}
# The day on which Jet writes every prompt.
TODAY = date(2025, 1, 15)
FIXTURES = Path(__file__).resolve().parent.parent / "tests" / "fixtures"

# State, instructions and the options' texts.
CASES = [
    (
        "The parcel arrived two days late, and the box was wet.",
        "How does the customer feel?",
        ["annoyed", "annoyed and tired of waiting", "pleased"],
    ),
    (
        "Zoë écrit : « Le café coûte 3,50 € ». 東京は雨です。Привет! 🙂👍🏽",
        "Which languages are used?",
        ["français, 日本語, русский", "English only", "🙂"],
    ),
    (
        "Order 1234567 cost $1,024.50 on 2024-02-29 at 13:05; ½ was refunded (x² = 49).",
        "What is the order's number?",
        ["1234567", "1234568", "1,024.50"],
    ),
    (
        "She said \"it's fine\", then 'I'LL go' and “won’t” \\ <b>&amp;</b>.",
        'Who said "it\'s fine"?',
        ['"she"', "she didn't", "'nobody'"],
    ),
    (
        "name    qty   price\nbolt      4    0.20  \n\n\n\tdef f():\n        return  1",
        "How   many bolts?",
        ["4", "four   bolts", "0.20"],
    ),
]


def render(part: str, **variables: object) -> str:
    """These templates are so plain that Jinja reads them as Tera does."""
    source = (FIXTURES / "transformers-template" / f"{part}.tera").read_text(encoding="utf-8")
    return str(jinja2.Template(source).render(variables))


def score_candidate(model: Any, tokenizer: Any, prompt: str, text: str) -> dict[str, object]:
    prefix = tokenizer.encode(prompt, add_special_tokens=False)
    whole = tokenizer.encode(prompt + text, add_special_tokens=False)
    if whole[: len(prefix)] != prefix:
        raise ValueError(f"{text!r} merges with the end of the prompt")
    with torch.no_grad():
        logprobs = model(torch.tensor([whole])).logits[0].log_softmax(dim=-1)
    positions = range(len(prefix), len(whole))
    return {
        "text": text,
        "tokens": whole[len(prefix) :],
        "logprobs": [round(logprobs[at - 1, whole[at]].item(), 4) for at in positions],
    }


def score_case(
    model: Any, tokenizer: Any, state: str, instructions: str, options: list[str]
) -> dict[str, object]:
    messages = [
        {"role": "system", "content": render("system")},
        {"role": "user", "content": render("user", state=state, instructions=instructions)},
    ]
    chat = tokenizer.apply_chat_template(
        messages,
        tokenize=False,
        add_generation_prompt=True,
        enable_thinking=False,
        strftime_now=TODAY.strftime,
    )
    prompt = chat + render("reply")
    criteria = {f"option{index}": option for index, option in enumerate(options)}
    question = {"type": "choice", "instructions": instructions, "criteria": criteria}
    texts = [render("candidate", candidate={"text": option}) for option in options]
    return {
        "request": {"state": state, "questions": {"q": question}},
        "prompt": prompt,
        "prompt_tokens": tokenizer.encode(prompt, add_special_tokens=False),
        "candidates": [score_candidate(model, tokenizer, prompt, text) for text in texts],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    name = parser.parse_args().model
    repository, revision = MODELS[name]
    # This class reads tokenizer.json as it is. AutoTokenizer in transformers 5 builds a stock GPT-2
    # tokenizer instead, which loses SmolLM2's rule that splits off digits first.
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(repository, revision=revision)
    model = transformers.AutoModelForCausalLM.from_pretrained(
        repository, revision=revision, dtype=torch.float32
    )
    source = {
        "repository": repository,
        "revision": revision,
        "dtype": "float32",
        "transformers": transformers.__version__,
        "torch": torch.__version__,
    }
    # One case a line: indenting would give every token id a line of its own.
    cases = ",\n".join(
        json.dumps(score_case(model, tokenizer, *case), ensure_ascii=False) for case in CASES
    )
    text = f'{{"format_version": 1, "source": {json.dumps(source)}, "cases": [\n{cases}\n]}}\n'
    (FIXTURES / "transformers" / f"{name}.json").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
