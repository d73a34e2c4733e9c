"""Training on a tiny random Granite. These need the environment that training/run makes."""

import functools
import gzip
import json
import sys
from random import Random

import pytest

torch = pytest.importorskip("torch")
gguf = pytest.importorskip("gguf")

from training import fit, frozen, granite, objective, packing  # noqa: E402

SETTINGS = {
    **{"block_count": 3, "rope.dimension_count": 16},
    **{"attention.layer_norm_rms_epsilon": 1e-5, "attention.scale": 0.25, "residual_scale": 1},
    **{"embedding_scale": 1, "logit_scale": 1, "rope.freq_base": 1e4},
}
MATRICES = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"]


@pytest.fixture
def model(tmp_path):
    torch.manual_seed(0)
    writer = gguf.GGUFWriter(tmp_path / "model.gguf", "granite")
    for name, value in SETTINGS.items():
        writer.add_float32(f"granite.{name}", value)
    layers = [f"blk.{layer}." for layer in range(3)]
    for name in ["token_embd", *(layer + it for layer in layers for it in MATRICES)]:
        writer.add_tensor(f"{name}.weight", (torch.randn(128, 128) / 12).numpy())
    for name in ["output", *(layer + it for layer in layers for it in ("attn", "ffn"))]:
        writer.add_tensor(f"{name}_norm.weight", torch.ones(128).numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return tmp_path / "model.gguf"


@pytest.fixture
def train(model, tmp_path, monkeypatch):
    """The right answer is the prompt's second token."""
    monkeypatch.setattr(packing, "TREE_TOKENS", 32)
    random = Random(1)

    def scored(rule):
        right = random.randrange(3)
        prompt = (random.randrange(10, 30), 1 + right, 9)
        target = [float(it == right) for it in range(3)]
        return [packing.Scored(rule, prompt, [(4, 8), (5, 6, 8), (5, 7, 8)], rule, target)]

    for name, count in [("training", 1200), ("tuning", 100)]:
        trees = packing.trees(scored(it) for it in ["mean", "constrained"] * (count // 2))
        text = "".join(json.dumps(tree | {"least_rate": 0}) + "\n" for tree in trees)
        (tmp_path / f"{name}.jsonl.gz").write_bytes(gzip.compress(text.encode()))

    def run(name, *more):
        words = [model, tmp_path, tmp_path / name, "--skip", 1, 2]
        words += ["--rate", 0.003, "--first-adapted", 1, "--steps", 120, "--steady", 80, *more]
        monkeypatch.setattr(sys, "argv", ["fit", *map(str, words)])
        fit.main()
        return (tmp_path / name / "jet-2b.gguf").read_bytes()

    return run


def test_it_learns_under_both_rules(train, capsys):
    train("run")
    for row in capsys.readouterr().out.splitlines()[-2:]:
        _, _, accuracy, _, log_loss, *_ = row.split("|")
        assert float(accuracy) > 0.95 and float(log_loss) < 0.3, row


@pytest.mark.parametrize("is_reversed", [False, True])
def test_a_question_with_an_anchor_is_held_to_its_probabilities(is_reversed, monkeypatch):
    monkeypatch.setattr(objective, "_SPELLING", 0)
    asked = [((1,), 0, False), ((2,), 0, False), ((3,), 2, is_reversed)]
    group = [packing.Scored("", it, [(0,), (1,)], "mean", [1.0, 0.0], *more) for it, *more in asked]
    [tree] = packing.trees(iter([group]))
    probabilities = torch.tensor([[0.8, 0.2], [0.4, 0.6], [0.3, 0.7]])
    logits = probabilities.log().requires_grad_()
    objective.Batch(tree, torch.device("cpu")).loss(lambda *_: logits, 0).backward()
    targets = torch.tensor([[1, 0], [1, 0], [0.2, 0.8] if is_reversed else [0.8, 0.2]])
    assert torch.allclose(3 * logits.grad, probabilities - targets, atol=1e-6)


def test_a_run_can_start_from_an_adapter_alone(train, capsys, tmp_path):
    train("first")
    capsys.readouterr()
    train("second", "--start", tmp_path / "first" / "jet-2b.gguf", "--steps", 130)
    line, _, _, *rows = capsys.readouterr().out.splitlines()
    assert line.startswith("step 130 of 130")
    assert [float(row.split("|")[2]) > 0.95 for row in rows] == [True, True]


def test_a_run_does_not_continue_with_other_layers_skipped(train, tmp_path):
    # Layer 0 has no adapter, so the parameters' names cannot show the difference.
    train("first", "--steps", 2, "--tuning-trees", 1)
    for name, more in [("first", []), ("second", ["--start", tmp_path / "first" / "jet-2b.gguf"])]:
        with pytest.raises(SystemExit, match="was trained with --skip 1 2"):
            train(name, "--skip", 0, 2, *more)


def test_a_killed_run_ends_with_the_bytes_of_an_unbroken_one(train, monkeypatch, tmp_path):
    whole, rate, steps = train("whole"), fit._rate, []

    def killed_once(step, *lengths):
        steps.append(step)
        if len(steps) == 10:
            raise KeyboardInterrupt
        return rate(step, *lengths)

    monkeypatch.setattr(fit, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(fit, "_rate", killed_once)
    with pytest.raises(KeyboardInterrupt):
        train("killed")
    assert train("killed") == whole
    assert steps[8:12] == [8, 9, 9, 10]


@pytest.mark.parametrize(
    "processor, kernel",
    [("native", "_in_tiles"), ("native", "_in_8_bits"), ("haswell", "_in_8_bits")],
)
@pytest.mark.parametrize("rows", [1, 6, 101, 2100])
def test_a_frozen_product_is_close_even_where_its_sums_are_largest(
    rows, processor, kernel, monkeypatch
):
    if kernel == "_in_tiles" and not torch.cpu._init_amx():
        pytest.skip("this processor has no AMX")
    monkeypatch.setattr(frozen, "_PROCESSOR", [f"-march={processor}"])
    monkeypatch.setattr(frozen, "_kernels", functools.cache(frozen._kernels.__wrapped__))
    torch.manual_seed(rows)
    matrix = torch.randn(128, 512)
    matrix[0], matrix[1], matrix[2, 7] = 1, 0, 1000
    inputs = torch.cat([torch.randn(rows, 512), matrix, -matrix])
    errors = getattr(frozen, kernel)(matrix)(inputs) - inputs @ matrix.T
    assert (errors.abs() <= 0.015 * inputs.norm(dim=1)[:, None] * matrix.norm(dim=1) + 1e-9).all()


def test_the_gradient_is_the_slope_of_the_output(model, monkeypatch):
    monkeypatch.setattr(frozen, "precision", lambda device: torch.float32)
    monkeypatch.setattr(frozen, "_product", lambda matrix: lambda inputs: inputs @ matrix.T)
    tiny = granite.Granite(granite.Weights(model, torch.device("cpu")), range(1, 2), 0)
    for parameter in tiny.parameters():
        parameter.data.normal_(0, 0.05)
    places = torch.arange(9)

    def output():
        return tiny(places + 1, places, torch.full([9], 9), places[-1:])[0, 3]

    output().backward()
    for name, parameter in tiny.named_parameters():
        step = 0.003 * parameter.grad / parameter.grad.norm()
        parameter.data += step
        above = output().item()
        parameter.data -= 2 * step
        slope = (above - output().item()) / 0.006
        parameter.data += step
        assert slope == pytest.approx(parameter.grad.norm().item(), rel=0.02), name
