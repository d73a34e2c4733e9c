"""One task's figures, from the JSON of `jet eval`."""

from math import sqrt
from statistics import NormalDist, fmean

from benchmarks.accuracy.saved import Json

DETAILS = {"confusion", "mistakes"}
Z = NormalDist().inv_cdf(0.975)


def wilson(share: float, rows: int) -> Json:
    centre = (share * rows + Z**2 / 2) / (rows + Z**2)
    reach = Z * sqrt(rows * share * (1 - share) + Z**2 / 4) / (rows + Z**2)
    return {"value": share, "low": centre - reach, "high": centre + reach}


def of_task(evaluation: Json) -> Json:
    """`jet eval` keeps a task's types apart. Here they are averaged, weighted by their rows."""
    parts = list(evaluation["questions"].values())
    if len(parts) == 1:
        return {name: value for name, value in parts[0].items() if name not in DETAILS}
    rows = [part["rows"] for part in parts]
    means = {
        name: fmean([part[name] for part in parts], rows)
        for name in ("majority_baseline", "log_loss", "calibration_error")
    }
    estimates = {
        name: wilson(fmean([part[name]["value"] for part in parts], rows), sum(rows))
        for name in ("accuracy", "balanced_accuracy")
    }
    return {"rows": sum(rows), **estimates, **means}
