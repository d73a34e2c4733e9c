"""Granite's forward pass over Jet's own GGUF file, with low-rank adapters on frozen weights.

Reading that file, and not the checkpoint, trains against the very weights that users run, and
leaves the adapter in llama.cpp's layout.
"""

from pathlib import Path

import gguf
import torch
from torch import Tensor, nn
from torch.nn import functional

from training import frozen

RANK = 16
#: Each costs a pass over its output in every row that Jet judges, so the wide ones are left out.
ADAPTED = ("attn_q", "attn_v", "attn_output", "ffn_down")
_QUERIES_AT_ONCE = 128

#: For some tokens in a row: the tokens that any of them sees, and -inf where one does not see one.
Chunk = tuple[Tensor, Tensor]


class Weights:
    """A GGUF file's settings and tensors."""

    def __init__(self, path: Path, device: torch.device) -> None:
        self._file = gguf.GGUFReader(path)
        self._tensors = {tensor.name: tensor for tensor in self._file.tensors}
        self.device = device

    def setting(self, name: str) -> float:
        """Return a number from the header."""
        return float(self._file.fields[f"granite.{name}"].contents())

    def floats(self, name: str) -> Tensor:
        """Return a tensor, whatever its stored precision."""
        return _floats(self._tensors[f"{name}.weight"]).to(self.device)


def _floats(stored: gguf.ReaderTensor) -> Tensor:
    return torch.tensor(gguf.dequantize(stored.data, stored.tensor_type))


class Layer(nn.Module):
    """One transformer layer. Only its adapters, if it has any, are parameters."""

    def __init__(self, weights: Weights, index: int, is_adapted: bool, is_whole: bool) -> None:
        super().__init__()
        self.precision = frozen.precision(weights.device)
        self.head_size = int(weights.setting("rope.dimension_count"))
        self.epsilon = weights.setting("attention.layer_norm_rms_epsilon")
        self.attention_scale = weights.setting("attention.scale")
        self.residual_scale = weights.setting("residual_scale")
        self.attn_norm = weights.floats(f"blk.{index}.attn_norm")
        self.ffn_norm = weights.floats(f"blk.{index}.ffn_norm")
        names = ["attn_q", "attn_k", "attn_v", "attn_output"]
        names += ["ffn_gate", "ffn_up", "ffn_down"] if is_whole else []
        self.frozen: dict[str, frozen.Frozen] = {}
        self.lora_a, self.lora_b = nn.ParameterDict(), nn.ParameterDict()
        for name in names:
            values = weights.floats(f"blk.{index}.{name}")
            self.frozen[name] = frozen.Frozen(values, is_adapted)
            if is_adapted and name in ADAPTED:
                rows, columns = values.shape
                self.lora_a[name] = torch.randn(RANK, columns).to(values) / columns**0.5
                self.lora_b[name] = values.new_zeros(rows, RANK)

    def product(self, name: str, inputs: Tensor) -> Tensor:
        """Multiply by a matrix and its adapter."""
        result = self.frozen[name](inputs)
        if name not in self.lora_a:
            return result
        a, b = (it[name].to(self.precision) for it in (self.lora_a, self.lora_b))
        return result.addmm(inputs @ a.T, b.T)

    def normalised(self, states: Tensor, gains: Tensor) -> Tensor:
        """Return a block's input."""
        return functional.rms_norm(states, gains.shape, gains, self.epsilon).to(self.precision)

    def forward(self, states: Tensor, turns: Tensor, chunks: list[Chunk]) -> Tensor:
        """Take the states of a tree of tokens through the layer."""
        normal = self.normalised(states, self.attn_norm)
        q, k, v = (
            self.product(f"attn_{part}", normal).unflatten(-1, (-1, self.head_size))
            for part in "qkv"
        )
        # The query heads that share a key head go through one product, as more rows.
        q = _rotate(q, turns).unflatten(1, (k.shape[1], -1)).transpose(0, 1)
        k, seen = _rotate(k, turns), []
        for queries, (keys, mask) in zip(q.split(_QUERIES_AT_ONCE, 1), chunks, strict=True):
            scores = queries.flatten(1, 2) @ k.index_select(0, keys).permute(1, 2, 0)
            scores = mask.add(scores.view(*queries.shape[:3], -1), alpha=self.attention_scale)
            mixed = scores.softmax(-1).flatten(1, 2) @ v.index_select(0, keys).transpose(0, 1)
            seen.append(mixed.view_as(queries).transpose(0, 1))
        attended = self.product("attn_output", torch.cat(seen).flatten(1))
        states = states.add(attended, alpha=self.residual_scale)
        if "ffn_down" not in self.frozen:
            return states
        normal = self.normalised(states, self.ffn_norm)
        gate, up = (self.product(f"ffn_{part}", normal) for part in ("gate", "up"))
        fed = self.product("ffn_down", functional.silu(gate) * up)
        return states.add(fed, alpha=self.residual_scale)


def _rotate(heads: Tensor, turns: Tensor) -> Tensor:
    """llama.cpp's layout rotates neighbouring numbers together."""
    pairs = torch.view_as_complex(heads.float().unflatten(-1, (-1, 2)))
    return torch.view_as_real(pairs * turns).flatten(-2).to(heads.dtype)


class Granite(nn.Module):
    """The model without the `skipped` layers' feed-forward blocks, adapted from a layer on."""

    def __init__(self, weights: Weights, skipped: range, first_adapted: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            Layer(weights, it, it >= first_adapted, it not in skipped)
            for it in range(int(weights.setting("block_count")))
        )
        self.embeddings = weights.floats("token_embd")
        self.output_norm = weights.floats("output_norm")
        self.epsilon = weights.setting("attention.layer_norm_rms_epsilon")
        self.embedding_scale = weights.setting("embedding_scale")
        self.logit_scale = weights.setting("logit_scale")
        size = weights.setting("rope.dimension_count")
        steps = torch.arange(0, size, 2, device=weights.device)
        self.frequencies = weights.setting("rope.freq_base") ** (-steps / size)

    def forward(self, tokens: Tensor, positions: Tensor, ends: Tensor, read: Tensor) -> Tensor:
        """Return the log-probabilities after each node in `read`.

        The tokens are a tree in depth-first order, and `ends` says where each node's subtree ends.
        """
        places = torch.arange(len(tokens), device=tokens.device)
        visible, chunks = (places <= places[:, None]) & (places[:, None] < ends), []
        for sees in visible.split(_QUERIES_AT_ONCE):
            keys = places[sees.any(0)]
            chunks.append((keys, sees[:, None, keys].to(frozen.precision(keys.device)).log()))
        turns = torch.exp(1j * positions[:, None, None] * self.frequencies)
        states = self.embeddings[tokens] * self.embedding_scale
        for layer in self.layers:
            states = layer(states, turns, chunks)
        states = states[read]
        states = functional.rms_norm(states, self.output_norm.shape, self.output_norm, self.epsilon)
        return functional.linear(states / self.logit_scale, self.embeddings).log_softmax(-1)


def export(parameters: dict[str, Tensor], skipped: range, steps: int, path: Path) -> None:
    """Write a model's parameters as llama.cpp's adapter, with the layers that Jet is to skip."""
    writer = gguf.GGUFWriter(path, "granite")
    writer.add_type("adapter")
    writer.add_string("adapter.type", "lora")
    writer.add_uint32("jet.skipped_feed_forward.start", skipped.start)
    writer.add_uint32("jet.skipped_feed_forward.end", skipped.stop)
    writer.add_uint32("jet.training_steps", steps)
    q8_0 = gguf.GGMLQuantizationType.Q8_0
    for key, values in parameters.items():
        _, layer, part, matrix = key.split(".")
        name = f"blk.{layer}.{matrix}.weight.{part}"
        if part == "lora_a":
            # In the base's format, Jet's kernels round a layer's input once for both.
            writer.add_tensor(name, gguf.quantize(values.cpu().numpy(), q8_0), raw_dtype=q8_0)
        else:
            writer.add_tensor(name, values.cpu().half().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def restore(model: Granite, skipped: range, path: Path) -> int:
    """Take the parameters of an exported adapter, and return its number of steps."""
    file, state = gguf.GGUFReader(path), {}
    bounds = (file.fields[f"jet.skipped_feed_forward.{it}"].contents() for it in ("start", "end"))
    require_same_skipped(path, range(*bounds), skipped)
    for tensor in file.tensors:
        _, layer, name, _, part = tensor.name.split(".")
        state[f"layers.{layer}.{part}.{name}"] = _floats(tensor)
    model.load_state_dict(state)
    return int(file.fields["jet.training_steps"].contents())


def require_same_skipped(path: Path, saved: range, skipped: range) -> None:
    """An adapter makes up for the layers that were skipped in its training, and for no others."""
    if saved != skipped:
        raise SystemExit(f"error: {path} was trained with --skip {saved.start} {saved.stop}")
