"""Permutation importance and effect curves (partial dependence) of a table's columns, for any predictor."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from runner import metrics
from runner.arrays import Array
from runner.class_metrics import weights_of
from runner.folds import Fold, Rows

MOST_CURVES = 8
_BLOCK_VALUES = 2**21  # that are predicted at once

Predict = Callable[[Array], Array]  # from unscaled inputs to what `metrics.terms` takes


@dataclass(frozen=True)
class ShufflePlan:
    """What to compute on one fold."""

    metric: str  # an error that `metrics.terms` knows
    places: Mapping[str, Sequence[int]]  # by column: its inputs, which move together
    values: Mapping[str, Array]  # by column: (points, its inputs) along its effect curve
    rows: int  # that are shuffled
    repeats: int
    curve_rows: int  # that a curve is the mean of


@dataclass(frozen=True)
class Shuffled:
    """The results on one fold."""

    rows: Array  # the places of the shuffled rows among the validation rows
    errors: Array  # (rows,) terms of the metric
    shuffled: Array  # (columns, rows): the same with that column shuffled, as the mean over the repeats
    weight: Array  # (rows,)
    curves: Mapping[str, Array]  # of the columns that matter most here: (points, outputs)


@dataclass(frozen=True)
class Importance:
    """By how much the error rises when a column is shuffled, with a 95% interval over the rows."""

    column: str
    rise: float
    low: float
    high: float


def choose(rows: Rows, classes: bool, most: int) -> tuple[Array, Array, Array]:
    """Which rows to score, their weights, and as many random rows from which their shuffled values are taken.

    The scored rows are taken from each class in turn, lest a rare one is missed, and their weights undo that.
    """
    random, weight = np.random.default_rng(0), np.ones(len(rows)) if rows.weight is None else rows.weight
    order, others = random.permutation(len(rows)), random.permutation(len(rows))[:most]
    label = rows.y[:, 0].astype(np.intp) if classes else np.zeros(len(rows), np.intp)
    order = order[np.argsort(label[order], kind="stable")]
    place_in_class = np.arange(len(rows)) - np.searchsorted(label[order], label[order])
    scored = order[np.argsort(place_in_class, kind="stable")[:most]]
    own = label[scored]
    return scored, weight[scored] * np.bincount(label)[own] / np.bincount(own)[own], others


def shuffle(predict: Predict, fold: Fold, plan: ShufflePlan) -> Shuffled:
    """Shuffle each column among some of the fold's validation rows."""
    rows, shifts = fold.validation, range(plan.repeats)
    scored, weight, others = choose(rows, bool(fold.task.classes), plan.rows)
    x, other_x = (fold.x_scaling.undo(rows.x[which]).astype(np.float32) for which in (scored, others))
    sample = Rows(other_x, rows.y[others], weights_of(rows.weight, others))
    changed = (_with(x, at, np.roll(sample.x[:, at], shift, axis=0)) for at in plan.places.values() for shift in shifts)
    predicted = _in_blocks(predict, chain([x], changed), x)
    terms = np.array([metrics.terms(plan.metric, rows.y[scored], each) for each in predicted])
    errors, shuffled = terms[0], terms[1:].reshape(len(plan.places), len(shifts), -1).mean(axis=1)
    ranked = np.array([*plan.places], dtype=object)[np.argsort(-shuffled @ weight, kind="stable")]
    top = [name for name in ranked if name in plan.values][:MOST_CURVES]
    return Shuffled(scored, errors, shuffled, weight, _curves(predict, sample, top, plan))


def _curves(predict: Predict, rows: Rows, top: Sequence[str], plan: ShufflePlan) -> dict[str, Array]:
    x, own = rows.x[: plan.curve_rows], None if rows.weight is None else rows.weight[: plan.curve_rows]
    changed = (_with(x, plan.places[name], value) for name in top for value in plan.values[name])
    means = (np.average(each, 0, own if np.any(own) else None) for each in _in_blocks(predict, changed, x))
    return {name: np.array([*islice(means, len(plan.values[name]))]) for name in top}


def _with(x: Array, places: Sequence[int], values: Array) -> Array:
    changed = x.copy()
    changed[:, places] = values
    return changed


def _in_blocks(predict: Predict, tables: Iterable[Array], like: Array) -> Iterator[Array]:
    """The predictions for each of many tables of one shape, from few calls."""
    tables = iter(tables)
    while block := list(islice(tables, max(1, _BLOCK_VALUES // like.size))):
        yield from np.split(predict(np.concatenate(block)), len(block))


def importances(columns: Sequence[str], metric: str, folds: Sequence[Shuffled], units: Array) -> list[Importance]:
    """Each column's importance on the rows of all folds, largest first.

    `units` has a number for each of those rows, equal where they are not independent, as in one group.
    """
    from scipy.special import stdtrit  # slow to import, and workers do not need it

    errors, weight = np.concatenate([f.errors for f in folds]), np.concatenate([f.weight for f in folds])
    rises, share = np.hstack([fold.shuffled for fold in folds]) - errors, weight / (weight.sum() or 1)
    mean = rises @ share
    distinct, unit_of = np.unique(units, return_inverse=True)
    by_unit = [np.bincount(unit_of, each) for each in (rises - mean[:, None]) * share]
    freedom = max(1, len(distinct) - 1)
    margin = stdtrit(freedom, 0.975) * np.sqrt(1 + 1 / freedom) * np.linalg.norm(by_unit, axis=1)
    error = float(metrics.from_mean(metric, errors @ share))
    ends = metrics.from_mean(metric, np.maximum(0, errors @ share + np.array([mean, mean - margin, mean + margin])))
    found = [Importance(name, *own) for name, own in zip(columns, (ends - error).T.tolist(), strict=True)]
    return sorted(found, key=lambda each: -each.rise)
