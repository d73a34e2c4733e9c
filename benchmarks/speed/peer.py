"""The two ways to make decisions with llama-cpp-python. Each timed run gets a process of its own.

Both are handed Jet's token ids, so they pay nothing for templates or tokenising, and both keep
whatever prefix a prompt shares with the one before.
"""

import json
import os
import time
from collections.abc import Sequence
from functools import cache

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from .records import Prompt, Sample, peak_mib

_BATCH = 512

Row = NDArray[np.float32]


def _shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


class _Scorer:
    """Scores each candidate by its mean log-probability, as Jet does.

    It uses the low-level calls, because `Llama.eval` gives logits for every token or the last only.
    """

    def __init__(self, llama: llama_cpp.Llama) -> None:
        self.tokens_evaluated = 0
        self._llama = llama
        self._batch = llama_cpp.llama_batch_init(_BATCH, 0, 1)
        self._cached: list[int] = []

    def decide(self, prompt: Prompt) -> dict[str, float]:
        base = prompt["tokens"]
        # Row i predicts a candidate's token i. In sorted order, candidates that start alike are
        # neighbours, and share those rows too.
        rows = self._evaluate(base, outputs=1)
        previous: list[int] = []
        scores = {}
        for candidate in sorted(prompt["candidates"], key=lambda candidate: candidate["tokens"]):
            tokens = candidate["tokens"]
            path = tokens[:-1]
            shared = _shared_length(previous, path)
            if shared < len(path):
                rows[shared + 1 :] = self._evaluate(base + path, outputs=len(path) - shared)
                previous = path
            logprobs = [row[token] for row, token in zip(rows, tokens, strict=False)]
            scores[candidate["key"]] = float(np.mean(logprobs))
        odds = np.exp(np.array(list(scores.values())) - max(scores.values()))
        return dict(zip(scores, (odds / odds.sum()).tolist(), strict=True))

    def _evaluate(self, tokens: list[int], outputs: int) -> list[Row]:
        """Make the cache hold `tokens`, and return log-probabilities after the last few."""
        context, batch = self._llama.ctx, self._batch
        first_output = len(tokens) - outputs
        kept = min(_shared_length(self._cached, tokens), first_output)
        memory = llama_cpp.llama_get_memory(context)
        if memory is None or not llama_cpp.llama_memory_seq_rm(memory, 0, kept, -1):
            raise RuntimeError("the scoring peer needs a model whose cache can be rolled back")
        rows = []
        for start in range(kept, len(tokens), _BATCH):
            positions = range(start, min(start + _BATCH, len(tokens)))
            batch.n_tokens = len(positions)
            for slot, position in enumerate(positions):
                batch.token[slot] = tokens[position]
                batch.pos[slot] = position
                batch.n_seq_id[slot] = 1
                batch.seq_id[slot][0] = 0
                batch.logits[slot] = position >= first_output
            if status := llama_cpp.llama_decode(context, batch):
                raise RuntimeError(f"llama_decode returned {status}")
            rows += [self._log_softmax(at - start) for at in positions if at >= first_output]
        self._cached = tokens
        self.tokens_evaluated += len(tokens) - kept
        return rows

    def _log_softmax(self, slot: int) -> Row:
        pointer = llama_cpp.llama_get_logits_ith(self._llama.ctx, slot)
        logits = np.ctypeslib.as_array(pointer, shape=(self._llama.n_vocab(),))
        row: Row = logits - logits.max()
        row -= np.log(np.exp(row).sum())
        return row


@cache
def _grammar(texts: tuple[str, ...]) -> llama_cpp.LlamaGrammar:
    literals = " | ".join(json.dumps(text, ensure_ascii=False) for text in texts)
    return llama_cpp.LlamaGrammar.from_string(f"root ::= {literals}", verbose=False)


class _Generator:
    """Generates greedily under a grammar of the candidates, which finds a winner but no weights."""

    def __init__(self, llama: llama_cpp.Llama) -> None:
        self.tokens_evaluated = 0
        self._llama = llama

    def decide(self, prompt: Prompt) -> dict[str, float]:
        keys = {candidate["text"]: candidate["key"] for candidate in prompt["candidates"]}
        cached = self._llama.input_ids[: self._llama.n_tokens].tolist()
        kept = _shared_length(cached, prompt["tokens"][:-1])
        generated = []
        for token in self._llama.generate(
            prompt["tokens"], temp=0, repeat_penalty=1, grammar=_grammar(tuple(keys))
        ):
            generated.append(token)
            text = self._llama.detokenize(generated, prompt["tokens"]).decode(errors="replace")
            # Stopping here spares the pass that would only produce the end of the turn.
            if text in keys:
                self.tokens_evaluated += self._llama.n_tokens - kept
                return {keys[text]: 1.0}
        raise RuntimeError("generation ended before a whole candidate")


def run_peer(
    method: str,
    model: str,
    threads: int,
    warm_up: Sequence[Prompt],
    timed: Sequence[Prompt],
) -> Sample:
    """Load the model, answer the warm-up prompts, and time the rest."""
    longest = max(len(prompt["tokens"]) for prompt in [*warm_up, *timed])
    llama = llama_cpp.Llama(
        model,
        n_ctx=longest + _BATCH,
        n_batch=_BATCH,
        n_threads=threads,
        n_threads_batch=threads,
        flash_attn=True,  # Off by default, but faster on prompts.
        verbose=False,
    )
    peer = _Scorer(llama) if method == "scoring" else _Generator(llama)
    for prompt in warm_up:
        peer.decide(prompt)
    peer.tokens_evaluated = 0
    started = time.perf_counter()
    weights = [peer.decide(prompt) for prompt in timed]
    return {
        "seconds": time.perf_counter() - started,
        "tokens_evaluated": peer.tokens_evaluated,
        "peak_mib": peak_mib(os.getpid()),
        "weights": weights,
    }
