"""Where there is one numeric feature: each architecture's saved model as a curve, and that curve in earlier epochs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from runner import wording
from runner.arrays import Array
from runner.records import Run
from runner.report.curves import rounded
from runner.report.findings import Entry, Findings

DIGITS = 7  # a year or a timestamp varies only in its last digits


def of_architectures(found: Findings, points: Mapping[str, Array]) -> dict[str, Any]:
    """`points` are those of `BaselineResults`."""
    data = found.facts.data
    assert data, "only a sweep of a config has points"
    # Random folds share a grid. Ordered ones do not, and their runs did not always store it.
    grid = None if data.split == "ordered" and data.folds[1:] else points["grid"]
    lines = [
        line | {"architecture": found.architectures.index(entry.architecture), "label": entry.label}
        for entry in found.best_per_architecture
        if entry.standing.complete and (line := _line(entry, grid))
    ]
    rows = {name: rounded(points[name], DIGITS + 3) for name in ("train", "validation")}
    return {"feature": next(iter(data.features), "x"), "target": data.targets[0], "lines": lines, **rows}


def _line(entry: Entry, grid: Array | None) -> dict[str, Any] | None:
    """The last frame is the model whose formula the report prints."""
    model = entry.saved
    runs = [run for name in model.members if (run := entry.store.run(name))] or [model]
    stored = [entry.store.arrays(run.name, "curves") for run in runs]
    if not all(stored) or (grid := stored[0].get("grid", grid)) is None:
        return None
    earlier = [_before_saved(run, curves, entry.facts.keep) for run, curves in zip(runs, stored, strict=True)]
    frames = []
    for epoch in sorted(set().union(*earlier)):
        y = np.mean([own.get(epoch, curves["saved"]) for own, curves in zip(earlier, stored, strict=True)], axis=0)
        frames.append(_frame(f"epoch {epoch:,}", y, _slope_and_intercept(grid, y) if len(model.line) == 2 else []))
    saved = np.mean([curves["saved"] for curves in stored], axis=0)
    frames.append(_frame(_description(model, entry), saved, list(model.line) if len(model.line) == 2 else []))
    return {"grid": rounded(grid, DIGITS + 3), "frames": frames}


def _before_saved(run: Run, curves: Mapping[str, Array], keep: str) -> dict[int, Array]:
    """By epoch, the curves of a run before the one that it saved."""
    end = run.best_epoch if keep == "best" and run.best_epoch else run.epochs
    return {int(epoch): y for epoch, y in zip(curves["epochs"], curves["values"], strict=True) if epoch < end}


def _slope_and_intercept(grid: Array, y: Array) -> list[float]:
    if grid[-1] == grid[0]:
        return []
    slope = (float(y[-1]) - float(y[0])) / (grid[-1] - grid[0])
    return [slope, y[0] - slope * grid[0]]


def _frame(when: str, y: Array, line: list[float]) -> dict[str, Any]:
    formula = f": w = {wording.number(line[0])}, b = {wording.number(line[1])}" if line else ""
    return {"text": when + formula, "y": rounded(y, DIGITS)}


def _description(model: Run, entry: Entry) -> str:
    if model.members:
        which = f"the mean of {len(model.members)} fold models"
    elif not model.has_fold:
        which = "trained again on all but the test rows"
    else:
        which = f"seed {model.seed}" + f", fold {model.fold}" * any(run.fold for run in entry.standing.runs)
    return f"the saved model ({which})"
