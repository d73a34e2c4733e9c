"""The two ways to make decisions with llama-cpp-python."""

import json
from collections.abc import Sequence
from functools import cache

import llama_cpp
import numpy as np

from .scoring import Row, Scorer, longest_sequence, shared_length, time_decisions
from .timing import Prompt, Sample

_BATCH = 512


class _Model:
    """Uses the low-level calls, as `Llama.eval` gives logits for every token or the last only."""

    def __init__(self, llama: llama_cpp.Llama) -> None:
        self._llama = llama
        self._batch = llama_cpp.llama_batch_init(_BATCH, 0, 1)

    def extend(self, kept: int, tokens: Sequence[int], outputs: int) -> list[Row]:
        context, batch = self._llama.ctx, self._batch
        first_output = len(tokens) - outputs
        memory = llama_cpp.llama_get_memory(context)
        if memory is None or not llama_cpp.llama_memory_seq_rm(memory, 0, kept, -1):
            raise RuntimeError("the scoring peer needs a model whose cache can be rolled back")
        rows = []
        for start in range(0, len(tokens), _BATCH):
            indices = range(start, min(start + _BATCH, len(tokens)))
            batch.n_tokens = len(indices)
            for slot, index in enumerate(indices):
                batch.token[slot] = tokens[index]
                batch.pos[slot] = kept + index
                batch.n_seq_id[slot] = 1
                batch.seq_id[slot][0] = 0
                batch.logits[slot] = index >= first_output
            if status := llama_cpp.llama_decode(context, batch):
                raise RuntimeError(f"llama_decode returned {status}")
            rows += [self._logits(index - start) for index in indices if index >= first_output]
        return rows

    def _logits(self, slot: int) -> Row:
        pointer = llama_cpp.llama_get_logits_ith(self._llama.ctx, slot)
        # A copy, because the next batch overwrites them.
        return np.array(np.ctypeslib.as_array(pointer, shape=(self._llama.n_vocab(),)))


@cache
def _grammar(texts: tuple[str, ...]) -> llama_cpp.LlamaGrammar:
    literals = " | ".join(json.dumps(text, ensure_ascii=False) for text in texts)
    return llama_cpp.LlamaGrammar.from_string(f"root ::= {literals}", verbose=False)


class _Generator:
    """Generates greedily under a grammar of the candidates, so it finds only the winner."""

    def __init__(self, llama: llama_cpp.Llama) -> None:
        self.tokens_evaluated = 0
        self._llama = llama

    def decide(self, prompt: Prompt) -> dict[str, float]:
        keys = {candidate["text"]: candidate["key"] for candidate in prompt["candidates"]}
        cached = self._llama.input_ids[: self._llama.n_tokens].tolist()
        kept = shared_length(cached, prompt["prompt_tokens"][:-1])
        generated = []
        for token in self._llama.generate(
            prompt["prompt_tokens"], temp=0, repeat_penalty=1, grammar=_grammar(tuple(keys))
        ):
            generated.append(token)
            text = self._llama.detokenize(generated, prompt["prompt_tokens"]).decode(
                errors="replace"
            )
            # Stopping here spares the pass that would only produce the end of the turn.
            if text in keys:
                self.tokens_evaluated += self._llama.n_tokens - kept
                return {keys[text]: 1.0}
        raise RuntimeError("generation ended before a whole candidate")


def run(
    model: str, threads: int, warm_up: list[Prompt], timed: list[Prompt], scores: bool
) -> Sample:
    """Load the model, answer the warm-up prompts, and time the rest. Needs a process of its own."""
    llama = llama_cpp.Llama(
        model,
        n_ctx=longest_sequence([*warm_up, *timed]) + _BATCH,
        n_batch=_BATCH,
        n_threads=threads,
        n_threads_batch=threads,
        flash_attn=True,  # Off by default, but faster on prompts.
        verbose=False,
    )
    peer = Scorer(_Model(llama).extend) if scores else _Generator(llama)
    return time_decisions(peer, warm_up, timed)
