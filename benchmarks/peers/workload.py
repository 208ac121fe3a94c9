"""The sweeps that every side runs, and their tables."""

import json
import os
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from statistics import mean

import numpy as np
import pandas as pd

VALIDATION = 0.2  # the last rows, on every side


@dataclass(frozen=True)
class Workload:
    rows: int
    features: int
    batch_size: int
    architectures: dict  # by name, each Dense layer's width and activation
    rates: list
    epochs: list
    seeds: int

    def axes(self):
        values = list(self.architectures), self.rates, self.epochs, list(range(self.seeds))
        return dict(zip(("architecture", "rate", "epochs", "seed"), values, strict=True))

    def runs(self):
        return [dict(zip(self.axes(), run, strict=True)) for run in product(*self.axes().values())]

    def write(self, folder):
        random = np.random.default_rng(0)
        x = random.normal(size=(self.rows, self.features)).astype("float32")
        hidden = np.tanh(2 * x @ random.normal(size=(self.features, 8)) / np.sqrt(self.features))
        y = 50 + 10 * hidden @ random.normal(size=8) + random.normal(0, 3, self.rows)
        pd.DataFrame(x).add_prefix("x").assign(y=y).to_parquet(folder / "table.parquet")
        (folder / "workload.json").write_text(json.dumps(asdict(self)))

    @classmethod
    def read(cls):
        return cls(**json.loads(Path("workload.json").read_text()))


def _relu(*widths):
    return [*((width, "relu") for width in widths), (1, "linear")]


_RATES = [3e-4, 1e-3, 3e-3, 1e-2]
_DEFAULT = {"linear": _relu(), "mlp": [(1, "linear"), *_relu(10)]}
WORKLOADS = {
    "small": Workload(30, 1, 32, _DEFAULT, [1e-3, 1e-2, 1e-1], [100, 500], 1),
    "medium": Workload(20_000, 8, 32, {"narrow": _relu(32), "deep": _relu(64, 64)}, _RATES, [40], 3),
    "large": Workload(256_000, 50, 1024, {"wide": _relu(256, 256)}, _RATES, [20], 1),
}


def cores():
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def write_scores(scored):
    """`scored` pairs each run with its validation RMSE."""
    Path("scores.json").write_text(json.dumps([run | {"val_rmse": score} for run, score in scored]))


def best_score(runs):
    """The best trial's mean over its seeds, from a table with a row a run."""
    return min(mean(scores) for _, scores in runs.groupby(["architecture", "rate", "epochs"])["val_rmse"])
