"""Write tests/fixtures/transformers.json: what transformers makes of a few prompts.

Nothing of Jet runs here, so the fixture checks its importer, chat template, tokeniser and scorer
from outside. Run it as:

    "$(scripts/python-env transformers scripts/transformers-requirements.txt)" \
        scripts/transformers-fixture.py
"""

import json
from pathlib import Path
from typing import Any

import jinja2
import torch
import transformers

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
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
    chat = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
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
    # This class reads tokenizer.json as it is. AutoTokenizer in transformers 5 builds a stock GPT-2
    # tokenizer instead, which loses this model's rule that splits off digits first.
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(REPOSITORY, revision=REVISION)
    model = transformers.AutoModelForCausalLM.from_pretrained(
        REPOSITORY, revision=REVISION, dtype=torch.float32
    )
    source = {
        "repository": REPOSITORY,
        "revision": REVISION,
        "dtype": "float32",
        "transformers": transformers.__version__,
        "torch": torch.__version__,
    }
    # One case a line: indenting would give every token id a line of its own.
    cases = ",\n".join(
        json.dumps(score_case(model, tokenizer, *case), ensure_ascii=False) for case in CASES
    )
    text = f'{{"format_version": 1, "source": {json.dumps(source)}, "cases": [\n{cases}\n]}}\n'
    (FIXTURES / "transformers.json").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
