"""The scores of finished models on one set of rows, and their differences, with the noise that those rows cause."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from runner.arrays import Array
from runner.folds import Task
from runner.influence import influence
from runner.metrics import Predictions
from runner.report import statistics
from runner.report.statistics import ALPHA, Design, Sample


@dataclass(frozen=True)
class Score:
    value: float
    interval: tuple[float, float] | None  # None with a single row or group


def scores(task: Task, rows: Predictions, units: Array | None) -> dict[str, Score]:
    """Each built-in metric with its 95% interval. `units` numbers the groups of rows that are not independent."""
    samples = _samples(task, rows, units)
    return {name: Score(each.mean, statistics.interval(each, _design(name, rows))) for name, each in samples.items()}


def differences(task: Task, models: Sequence[Predictions], units: Array | None) -> list[dict[str, Score]]:
    """Each model's scores minus the first model's. The intervals of one metric hold together with 95% confidence."""
    found: list[dict[str, Score]] = [{} for _ in models]
    first = _samples(task, models[0], units) if models[1:] else {}
    for own, rows in zip(found[1:], models[1:], strict=True):
        for name, sample in _samples(task, rows, units).items():
            gap = statistics.gap(sample, first[name], _design(name, rows))
            margin = gap.margin(ALPHA / 2 / (len(models) - 1)) if gap.parts else None
            own[name] = Score(gap.value, None if margin is None else (gap.value - margin, gap.value + margin))
    return found


def _samples(task: Task, rows: Predictions, units: Array | None) -> dict[str, Sample]:
    if rows.weight is not None and not rows.weight.any():
        return {}
    units = None if units is None else np.unique(units, return_inverse=True)[1]
    samples = {}
    for name, value in rows.score(task).items():
        contributions = statistics.contributions(influence(name, rows), units, len(rows.y))
        samples[name] = Sample(np.array([value]), contributions=contributions[None])
    return samples


def _design(metric: str, rows: Predictions) -> Design:
    """As if higher were better, so that a lead is a plain difference."""
    return Design(metric, higher=True, rows=len(rows.y))
