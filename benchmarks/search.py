"""What `bayes` and `prune` buy over `random`, counted in epochs, as a Markdown table.

Each method's curve is the best validation RMSE of a finished trial against the epochs trained so far, as a mean over
sampler seeds. A batch of trials counts only once all of it is trained. The budget is what `random` spends.
"""

import argparse
import math
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

import runner
from runner.search.sampled import BATCH
from runner.store.database import Store

TABLES = {"concrete": ("strength", 32, 180), "housing": ("median_house_value", 256, 45)}  # target, batch size, epochs


def config(table, method, prune, trials, seed):
    target, batch_size, epochs = TABLES[table.stem]
    return {
        "data": {"path": table, "target": target},
        "architectures": {"mlp": ["Dense($width, relu) * $depth", "Dense(1)"]},
        "parameters": {
            "depth": [1, 2, 3],
            "width": [8, 16, 32, 64],
            "learning_rate": {"min": 1e-5, "max": 1.0, "distribution": "log_uniform_values"},
            "batch_size": batch_size,
            "epochs": epochs,
        },
        "keep": "best",
        "method": method,
        "prune": prune,
        "trials": 3 * trials if prune else trials,  # a pruned trial costs less, so more fit into the budget
        "search_seed": seed,
    }


def curve(settings, budget, workers):
    """The best score after each count of epochs from 0 to `budget`. It is infinite until a batch has ended."""
    with tempfile.TemporaryDirectory() as out, Store(runner.run(settings, out=out, workers=workers).folder) as store:
        runs = store.runs()
    best, spent = np.full(budget + 1, math.inf), 0
    for start in range(0, len(runs), BATCH):
        batch = runs[start : start + BATCH]
        spent += sum(run.epochs for run in batch)
        score = min((run.metrics["val_rmse"] for run in batch if run.status == "done"), default=math.inf)
        best[spent:] = np.minimum(best[spent:], score)
    return best


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, help="the folder of the public tables")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--trials", type=int, default=48, help="of `random`")
    parser.add_argument("--seeds", type=int, default=5, help="how many sampler seeds")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    print("| Table | Method | At a third of the budget | At the budget | Share of it to match `random` |")
    print("|---" * 5 + "|")
    for name in options.only:
        table, budget, goal = options.tables / f"{name}.csv", options.trials * TABLES[name][2], None
        for prune, method in product((False, True), ("random", "bayes")):
            configs = (config(table, method, prune, options.trials, seed) for seed in range(options.seeds))
            curves = np.array([curve(settings, budget, options.workers) for settings in configs])
            goal = goal or curves.mean(axis=0)[-1]
            matched = np.flatnonzero(curves.mean(axis=0) <= goal)
            share = f"{matched[0] / budget:.0%}" if len(matched) else "not reached"
            third, whole = (shown(curves[:, at]) for at in (budget // 3, budget))
            print(f"| {name} | `{method}`{', `prune`' * prune} | {third} | {whole} | {share} |", flush=True)


def shown(scores):
    """The mean over the seeds, and their standard deviation."""
    form = ",.0f" if scores.mean() >= 1000 else ".2f"
    return f"{scores.mean():{form}} ± {scores.std():{form}}"


if __name__ == "__main__":
    main()
