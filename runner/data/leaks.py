"""Detects data leakage: features that reproduce the target, and rows on both sides of a split."""

from collections.abc import Sequence

import numpy as np

from runner import wording
from runner.arrays import Array, spread
from runner.data.encoding import encode_rows, input_names, learn
from runner.data.roles import REPEATS, Selection
from runner.data.rounding import rounded_copy
from runner.data.splits import Split
from runner.records import LEAK
from runner.tables.variables import Variable

SAMPLE_ROWS = 2000
MAX_INPUTS = 300  # of the linear fit; a wider table has its numeric columns tried one by one
EXACT = 1e-5  # residual, in standard deviations of the target: float32's rounding and little more
SPARE_ROWS = 5  # beyond those that any linear fit would pass through
REPEATED = "also occur among the training rows"


def feature_leaks(data: Selection) -> list[str]:
    rows = spread(len(data.y), SAMPLE_ROWS)
    features = [feature for feature in data.features if feature.kind != "array"]
    remedy = "Take what is not known at prediction time out of data.features, or put it in data.drop."
    notes = []
    for target, y in zip(data.task.targets, data.y.T, strict=True):
        reveals = _determines_class if data.task.classes else _determines_linearly
        names = [feature.name for feature in features if reveals(feature, y, rows)][:1]
        if names := names or _linear_mix(features, y, rows):
            listed = wording.some([repr(name) for name in names])
            notes.append(f"{listed if len(names) == 1 else f'a linear mix of {listed}'} reproduces {target!r} exactly")
        elif not data.task.classes:
            notes += _rounded_leaks(features, target, y, rows)
    return [f"{LEAK}{note}. {remedy}" for note in notes]


def _rounded_leaks(features: Sequence[Variable], target: str, y: Array, rows: Array) -> list[str]:
    for feature in features:
        present = rows[~np.isnan(feature.values[rows])]
        if feature.kind == "number" and (how := rounded_copy(feature.values[present], y[present])):
            way = "but for rounding" if how == "rounded" else "through a logarithm"
            return [f"{feature.name!r} reproduces {target!r} {way}"]
    return []


def _determines_class(feature: Variable, y: Array, rows: Array) -> bool:
    rows = rows[~feature.is_missing[rows]]
    values = np.unique(feature.values[rows], return_inverse=True)[1]
    distinct, classes = len(np.unique(values)), len(np.unique(y[rows]))
    pairs = len(np.unique(values * (y.max() + 1) + y[rows]))
    return 1 < classes <= distinct == pairs <= min(len(rows) / SPARE_ROWS, 2 * classes)


def _determines_linearly(feature: Variable, y: Array, rows: Array) -> bool:
    rows = rows[~np.isnan(feature.values[rows])]
    return feature.kind == "number" and _exact_weights(feature.values[rows, None], y[rows]) is not None


def _linear_mix(features: Sequence[Variable], y: Array, rows: Array) -> list[str]:
    """The features of an exact linear fit, on rows where none had to be filled. Numbers alone are tried first."""
    features = [feature for feature in features if feature.is_missing[rows].mean() < 0.5]
    numbers = [feature for feature in features if feature.kind == "number"]
    for tried in [numbers, features] if len(numbers) < len(features) else [numbers]:
        complete = rows[~np.any([np.isnan(feature.values[rows]) for feature in tried], axis=0)] if tried else rows[:0]
        specs = [learn(feature, complete) for feature in tried]
        owners = np.array([spec["name"] for spec in specs for _ in input_names(spec)])
        if 0 < len(owners) <= MAX_INPUTS:
            weights = _exact_weights(encode_rows(specs, tried, complete), y[complete])
            if weights is not None:
                return list(dict.fromkeys(owners[np.abs(weights) > 100 * EXACT].tolist()))
    return []


def _exact_weights(x: Array, y: Array) -> Array | None:
    """The standardised weights with which x gives y, if any do."""
    if len(y) < x.shape[1] + 1 + SPARE_ROWS or not y.std():
        return None
    x, y = x - x.mean(axis=0, dtype=np.float64), (y - y.mean()) / y.std()
    x /= np.where(x.std(axis=0) > 0, x.std(axis=0), 1)
    weights: Array = np.linalg.lstsq(x, y, rcond=1e-6)[0]
    return weights if (x @ weights - y).std() < EXACT else None


def copy_leaks(ids: Array, split: Split, from_files: bool) -> list[str]:
    """A warning if held-out rows are copies of training rows. `ids` gives copied rows the same number."""
    found = []
    for name, pairs in (("validation", split.folds), ("test", [(split.rest, split.test)])):
        if count := sum(int(np.isin(ids[held], ids[train], kind="table").sum()) for train, held in pairs):
            found.append(f"{count:,} of {sum(len(held) for _, held in pairs):,} {name} rows")
    action = "keep each in one file only" if from_files else f"set data.group to {REPEATS}"
    remedy = f"If they are copies and not separate observations, {action}."
    return [f"{LEAK}{' and '.join(found)} {REPEATED}. {remedy}"] if found else []


def group_leaks(data: Selection) -> list[str]:
    """A warning for each file of held-out rows that shares groups with the main table."""
    if data.groups is None:
        return []
    own = data.groups[: data.own_rows]
    shared = {role: int(np.isin(data.groups[rows], own).sum()) for role, rows in data.from_files.items()}
    remedy = "Keep each group of data.group in one file only."
    return [
        f"{LEAK}{count:,} of {len(data.from_files[role]):,} {role} rows are in a group of the main table. {remedy}"
        for role, count in shared.items()
        if count
    ]
