"""How often the verdict is wrong: train sweeps on small tables whose truth is known, and check it on new rows.

python -m benchmarks.honesty [--repeats 10] [--best ensemble]
"""

import argparse
import multiprocessing
import tempfile
import threading
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import runner
from runner import metrics
from runner.config.data import DataSettings
from runner.data import load
from runner.records import FINAL
from runner.report.analysis import examine
from runner.store.database import Store
from runner.sweep import baseline_models

COLUMNS, NEW_ROWS, SIZES = list("abcdefgh"), 20_000, (60, 100, 200, 400)
TRUTHS = {  # the mean of the target, or the log odds of its second class. The noise has deviation 1
    "linear": lambda x: 0.3 * x.sum(axis=1),
    "curved": lambda x: x[:, 0] * x[:, 1] + np.abs(x[:, 2]) - 0.8,
    "noise": lambda x: 0 * x[:, 0],
    "steep": lambda x: 6 * np.abs(x[:, 0]) - 4,  # for the sweeps in which the network is far better than the line
}


@dataclass(frozen=True)
class Case:
    truth: str
    classes: bool
    folds: bool
    keep: str
    rows: int
    seed: int
    best: str = "trial"

    def table(self, rows, new=False):
        random = np.random.default_rng([self.seed, new])
        x = random.normal(size=(rows, len(COLUMNS))).astype(np.float32)
        signal = TRUTHS[self.truth](x)
        y = (2 * signal + random.logistic(size=rows) > 0) * 1 if self.classes else signal + random.normal(size=rows)
        return pd.DataFrame(x, columns=COLUMNS).assign(y=y)

    def config(self):
        """The higher rate makes a score jump about from epoch to epoch."""
        return {
            "data": {"target": "y", **({"folds": 5} if self.folds else {"validation": 0.35})},
            "architectures": {"line": ["Dense(1, $head)"], "network": ["Dense(16, relu)", "Dense(1, $head)"]},
            "parameters": {"learning_rate": 0.01 if self.truth == "steep" else [0.01, 0.3], "epochs": 100},
            "seeds": 1 if self.folds else 3,
            "keep": self.keep,
            "patience": 25 if self.keep == "best" and self.seed % 2 else None,
            "best": self.best,
        }


def check(case):
    """What the verdict of one sweep says, beside what new rows show."""
    from benchmarks import in_process

    table, new = case.table(case.rows), case.table(NEW_ROWS, new=True)
    data, x = load(DataSettings(**case.config()["data"]), table), new[COLUMNS].to_numpy()

    def error(predicted):
        predicted = metrics.per_class(np.asarray(predicted)) if case.classes else np.asarray(predicted)
        return metrics.score(data.task, new[["y"]].to_numpy(float), predicted)["log_loss" if case.classes else "rmse"]

    with tempfile.TemporaryDirectory() as out:
        clear = "It is a clear winner" in " ".join(in_process.run(case.config(), table, out).verdict.sentences)
        result = runner.load("sweep", out)
        with Store(Path(out, "experiments", "sweep")) as store:
            found = examine([store])
        actual = error(result.model()(x))
        compared = found.complete if clear or case.truth == "steep" else []
        trials = [error(result.model(entry.standing.trial)(x)) for entry in compared]
    fold = data.fold(FINAL)
    fitted = baseline_models.fit(fold, threading.Event(), {}).values()
    beaten = [model for model, baseline in zip(fitted, found.baselines, strict=True) if baseline.outcome == "beaten"]
    stated, (low, high) = (found.ensemble or found.leader).score, (found.ensemble or found.leader).interval
    return {
        **vars(case),
        "claims": clear or bool(beaten),
        "wrong": (clear and trials[0] > min(trials))
        or any(error(model(fold.x_scaling.apply(x))) < actual for model in beaten),
        "above": actual > high,
        "below": actual < low,
        "flattery": 1 - stated / actual,
        "third better": len(trials) == 2 and min(trials) <= 2 / 3 * max(trials),
        "first": bool(trials) and trials[0] == min(trials),
        "clear": clear,
    }


def cases(repeats, best="trial", first_seed=0):
    """Those that share compiled programs come together."""
    cells = product((False, True), (False, True), ("best", "last"), range(repeats), TRUTHS)
    listed = [
        Case(truth, classes, folds, keep, SIZES[repeat % len(SIZES)], seed, best)
        for seed, (classes, folds, keep, repeat, truth) in enumerate(cells, first_seed)
    ]
    return sorted(listed, key=lambda case: (case.classes, case.folds, case.keep, case.rows))


def summary(rows):
    apart = rows[rows["third better"]]
    return {
        "Sweeps": len(rows),
        "With a claim": rows.claims.sum(),
        "With a wrong claim": f"{rows.wrong.mean():.1%}",
        "Worse than the interval": f"{rows.above.mean():.1%}",
        "Better than the interval": f"{rows.below.mean():.1%}",
        "Stated error is too low by": f"{rows.flattery.mean():.1%}",
        "With a trial that is a third better": len(apart),
        "It is ranked first": apart["first"].sum(),
        "It is the clear winner": (apart["first"] & apart.clear).sum(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=8, help="tables for each of the 32 kinds of sweep")
    parser.add_argument("--best", default="trial")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--save", type=Path, help="write a row for each sweep to this CSV file")
    options = parser.parse_args()
    listed = cases(options.repeats, options.best, options.first_seed)
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        rows = pd.DataFrame(pool.map(check, listed, chunksize=len(listed) // 8))
    if options.save:
        rows.to_csv(options.save, index=False)
    groups = {"All": rows, "One split": rows[~rows.folds], "Five folds": rows[rows.folds]}
    groups |= {f"keep: {keep}": part for keep, part in rows.groupby("keep")}
    print(pd.DataFrame({name: summary(part) for name, part in groups.items()}).to_string())


if __name__ == "__main__":
    main()
