"""Train the adapter on packed trees. A killed run continues from its checkpoint."""

import argparse
import gzip
import json
import time
from pathlib import Path
from statistics import fmean

import torch

from benchmarks.tables import markdown
from training.granite import Granite, Weights, export, require_same_skipped, restore
from training.objective import Batch, evaluate
from training.tasks import Json

_WARM_UP_STEPS = 15
#: One tree's gradient is noisy, so the adapter is a moving average over about so many steps.
_AVERAGED_STEPS = 250
_CHECKPOINT_SECONDS = 120
_STEPS_IN_A_LINE = 10


def _trees(path: Path) -> list[Json]:
    return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]


def _rate(step: int, first: int, steady: int, least: float) -> float:
    """It does not depend on the number of steps, so a finished run can be given more.

    It warms up from the optimiser's first step, because Adam's first updates are its largest.
    """
    return min((step + 1 - first) / _WARM_UP_STEPS, 1) * min(max(steady / (step + 1), least), 1)


def main() -> None:
    """Write the adapter and its checkpoints into the output folder."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="Granite's Q8_0 file")
    parser.add_argument("trees", type=Path, help="the folder that training.prepare wrote")
    parser.add_argument("output", type=Path)
    parser.add_argument("--skip", type=int, nargs=2, default=[31, 39], metavar=("START", "END"))
    parser.add_argument("--first-adapted", type=int, default=14, metavar="LAYER")
    parser.add_argument("--steps", type=int, help="each takes one tree; by default all")
    parser.add_argument("--steady", type=int, default=480, help="steps before the rate falls")
    parser.add_argument("--rate", type=float, default=3e-4)
    parser.add_argument("--smoothing", type=float, default=0.03)
    parser.add_argument("--tuning-trees", type=int, default=60, help="to judge the result on")
    parser.add_argument("--start", type=Path, metavar="ADAPTER", help="one that this has written")
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(1)
    # Sharp attention gives many subnormal numbers, which are slow.
    torch.set_flush_denormal(True)
    torch.set_float32_matmul_precision("high")
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    skipped = range(*args.skip)
    model = Granite(Weights(args.model, device), skipped, args.first_adapted)
    optimiser = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.99), weight_decay=0, fused=True)
    trees = _trees(args.trees / "training.jsonl.gz")
    args.steps = args.steps or len(trees)
    if args.steps > len(trees):
        parser.error(f"there are trees for {len(trees)} steps")

    checkpoint = args.output / "checkpoint.pt"
    done = first = restore(model, skipped, args.start) if args.start else 0
    average = {name: it.clone() for name, it in model.state_dict().items()}
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location=device)
        require_same_skipped(checkpoint, range(*state["skip"]), skipped)
        model.load_state_dict(state["model"])
        optimiser.load_state_dict(state["optimiser"])
        first, done, average = state["first"], state["step"], state["average"]

    def save(step: int) -> None:
        partial = args.output / "checkpoint.partial"
        state = {"model": model.state_dict(), "optimiser": optimiser.state_dict()}
        state |= {"skip": args.skip, "first": first, "step": step, "average": average}
        torch.save(state, partial)
        partial.replace(checkpoint)
        export(average, skipped, step, partial)
        partial.replace(args.output / "jet-2b.gguf")

    saved, losses = time.monotonic(), []
    for step in range(done, args.steps):
        share = _rate(step, first, args.steady, trees[step]["least_rate"])
        optimiser.param_groups[0]["lr"] = args.rate * share
        loss = Batch(trees[step], device).loss(model, args.smoothing)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, error_if_nonfinite=True)
        optimiser.step()
        optimiser.zero_grad()
        for name, it in model.state_dict().items():
            average[name].lerp_(it, 1 / min(max(step + 1 - args.steady, 1), _AVERAGED_STEPS))
        losses.append(loss.item())
        if (step + 1) % _STEPS_IN_A_LINE == 0:
            print(f"step {step + 1} of {args.steps}: loss {fmean(losses):.3f}", flush=True)
            losses.clear()
        if time.monotonic() > saved + _CHECKPOINT_SECONDS:
            save(step + 1)
            saved = time.monotonic()
    save(max(done, args.steps))
    model.load_state_dict(average)
    tuning = _trees(args.trees / "tuning.jsonl.gz")[: args.tuning_trees]
    figures = evaluate(model, [Batch(tree, device) for tree in tuning])
    cells = {task: {name: f"{it:.3f}" for name, it in row.items()} for task, row in figures.items()}
    print(markdown([{"tuning task": task} | row for task, row in cells.items()]))


if __name__ == "__main__":
    main()
