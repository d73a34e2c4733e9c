"""What makes a comparison fair: the peers' scoring and tuning, and a token's cost."""

import math

import gguf
import numpy as np
import pytest

from benchmarks.speed.comparison import read_header
from benchmarks.speed.ik.peer import fastest, overrides
from benchmarks.speed.scoring import Scorer


def logits_after(tokens):
    return np.random.default_rng(tokens).normal(size=10).astype(np.float32)


class HistoryModel:
    """Its logits depend on every token in its cache."""

    def __init__(self):
        self.cache, self.passes = [], []

    def extend(self, kept, tokens, outputs):
        self.cache[kept:] = tokens
        self.passes.append(len(tokens))
        return [logits_after(self.cache[: end + 1]) for end in range(len(self.cache))][-outputs:]


def probabilities_from_scratch(base, candidates):
    def logprob(history, token):
        logits = logits_after(history)
        return logits[token] - math.log(np.exp(logits).sum())

    means = [np.mean([logprob(base + c[:i], c[i]) for i in range(len(c))]) for c in candidates]
    return dict(zip(map(str, candidates), np.exp(means) / np.exp(means).sum(), strict=True))


def test_the_scorer_reuses_prefixes_and_gives_the_probabilities_of_a_plain_reading():
    model, candidates = HistoryModel(), [[7, 8, 9], [5], [7, 6, 9], [7, 6, 2], [4, 3]]
    scorer = Scorer(model.extend)
    for base in ([1, 2, 3, 4], [1, 2, 6]):
        listed = [{"key": str(tokens), "tokens": tokens} for tokens in candidates]
        probabilities = scorer.decide({"prompt_tokens": base, "candidates": listed})
        assert probabilities == pytest.approx(
            probabilities_from_scratch(base, candidates), abs=1e-5
        )
    assert model.passes == [5, 2, 1, 2, 2, 1]
    assert scorer.tokens_evaluated == sum(model.passes)


def test_tuning_finds_the_fastest_settings_though_a_run_of_them_is_disturbed():
    delays = iter([0, 0, 9])

    def time_with(settings):
        return 10 - 3 * settings["repack"] + settings["q8_0_cache"] + next(delays, 0)

    tuning = fastest(time_with)
    assert tuning["settings"] == {"repack": True, "q8_0_cache": False}
    assert [trial["seconds"] for trial in tuning["trials"]] == [10, 11, 7, 8]


def test_the_overrides_make_the_same_granite_without_a_residual_scale():
    names = "embedding_scale", "residual_scale", "attention.layer_norm_rms_epsilon"
    keys = [f"granite.{name}" for name in names]
    matrix = np.random.default_rng(0).normal(size=(10, 10))

    def last_norm(metadata):
        embedding_scale, residual_scale, epsilon = map(metadata.get, keys)
        stream = embedding_scale * logits_after([1])
        for _ in range(3):
            normed = stream / np.sqrt(np.mean(stream**2) + epsilon)
            stream = stream + (residual_scale or 1) * np.tanh(matrix @ normed)
        return normed

    granite = dict(zip(keys, [2, 0.22, 0.5], strict=True))
    assert not overrides(granite)["granite.residual_scale"]
    assert last_norm(overrides(granite)) == pytest.approx(last_norm(granite), abs=1e-5)
    assert overrides({"general.architecture": "llama"}) == {}


def test_a_token_passes_the_layers_matrices_and_only_its_own_experts(tmp_path):
    writer = gguf.GGUFWriter(tmp_path / "model.gguf", "moe")
    writer.add_token_list(["a", "bc"])
    writer.add_expert_used_count(2)
    shapes = {
        "token_embd": [10, 999],
        "blk.0.attn_norm": [10],
        "blk.0.attn_k": [10, 3],
        "blk.0.attn_v": [10, 4],
        "blk.0.ffn_up_exps": [10, 50, 8],
    }
    for name, sizes in shapes.items():
        writer.add_tensor(f"{name}.weight", np.zeros(sizes[::-1], np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    settings, passed, cache_bytes = read_header(tmp_path / "model.gguf")
    assert (passed, cache_bytes) == (30 + 40 + 2 * 500, 2 * (3 + 4))
    assert settings["moe.expert_used_count"] == 2
