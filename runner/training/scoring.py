"""Computes metrics and predictions with a model's current weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from runner import metrics
from runner.arrays import Array
from runner.class_metrics import Threshold, best_threshold
from runner.errors import InputError
from runner.folds import Fold, Task, stored_rows
from runner.metrics import Predictions
from runner.training.batches import Batches
from runner.training.extra_metrics import ExtraMetric
from runner.training.model_state import ModelState

MANY = 1e10  # parameters times training rows, from which predicting takes longer than compiling


@dataclass(frozen=True)
class Scores:
    metrics: dict[str, float]  # of these weights
    cross: dict[str, float]  # as in `Run.cross_scores`
    held: Array  # the predictions to store: those behind the score that ranks the run
    held_thresholds: Array | None  # for each of those rows, the threshold that the other half of the rows picked
    threshold: float | None  # as in `Run`
    curve: Array | None
    constant_error: float  # of predicting the mean, or equal probabilities, for the training rows

    @property
    def stored(self) -> dict[str, Array]:
        """The run's arrays of the kind `predictions`."""
        return {"held": self.held} | ({} if self.held_thresholds is None else {"threshold": self.held_thresholds})


def score(state: ModelState, batches: Batches, cross: bool, threshold_metric: str = "") -> Scores | None:
    """None where a prediction is not finite. `cross` says that the validation rows picked the epoch."""
    fold, task, extras = batches.fold, batches.fold.task, state.extras
    parts = [_predictions(state, batches, held) for held in (False, True)[: 1 + batches.validated]]
    by_half = _by_half(state, batches) if cross else []
    if not all(np.isfinite(part.predicted).all() for part in (*parts, *by_half)):
        return None
    threshold, ranked, crossed = None, parts[-1], {}
    threshold_metric = threshold_metric if batches.validated else ""
    if threshold_metric:
        threshold = best_threshold(threshold_metric, ranked.y, ranked.predicted, ranked.weight)
        parts = [part._replace(threshold=threshold) for part in parts]
    if cross or threshold_metric:
        ranked = _crossed(by_half or [ranked, ranked], fold.halves(len(ranked.y)), threshold_metric)
        crossed = measure(task, extras, *ranked, prefix="val_")
    own = measure(task, extras, *parts[0])
    own |= measure(task, extras, *parts[1], prefix="val_") if batches.validated else {}
    kept = ranked.take(stored_rows(len(ranked.y), task))
    curve = None if fold.grid is None else _in_units(state.predict(batches.units.grid).numpy(), fold)[:, 0]
    constant = np.log(len(task.classes)) if task.classes else np.sqrt(parts[0].y.var(axis=0).mean())
    thresholds = np.asarray(kept.threshold) if threshold_metric else None
    return Scores(own, crossed, kept.predicted, thresholds, threshold, curve, constant)


def training_error(state: ModelState, batches: Batches) -> float:
    """By the task's default metric."""
    y, predicted, weight, _ = _predictions(state, batches, held=False)
    return metrics.mean_error(metrics.BY_ROW[batches.fold.task.kind][0], y, predicted, weight)


def measure(
    task: Task,
    extras: Mapping[str, ExtraMetric],
    y: Array,
    predicted: Array,
    weight: Array | None = None,
    threshold: Threshold = None,
    prefix: str = "",
) -> dict[str, float]:
    """The built-in and extra metrics that have a finite value on these rows. An extra one has its own threshold."""
    found = metrics.score(task, y, predicted, prefix, weight, threshold)
    for name, metric in extras.items():
        metric.update(y, predicted, weight)
        found[prefix + name] = float(metric.take())
    return {name: value for name, value in found.items() if np.isfinite(value)}


def _predictions(state: ModelState, batches: Batches, held: bool) -> Predictions:
    fold = batches.fold
    y, outputs = batches.predictions(held, state.predict_many if state.size * len(fold.train) > MANY else state.predict)
    outputs = _in_units(outputs, fold)
    outputs = _probabilities(outputs) if fold.task.classes and np.isfinite(outputs).all() else outputs
    return Predictions(y, outputs, (fold.held if held else fold.train).weight)


def _by_half(state: ModelState, batches: Batches) -> list[Predictions]:
    """For each half of the validation rows: all of them, predicted with the weights of the other half's best epoch."""
    assert state.cross
    saved, found = state.model.get_weights(), []
    for half in (0, 1):
        state.model.set_weights(state.cross.weights_for(half))
        found.append(_predictions(state, batches, held=True))
    state.model.set_weights(saved)
    return found


def _crossed(by_half: Sequence[Predictions], second: Array, threshold_metric: str) -> Predictions:
    """Each half of the rows with its own predictions, and with the threshold that the other half picks for them."""
    joined = by_half[0]._replace(predicted=np.where(second[:, None], by_half[1].predicted, by_half[0].predicted))
    if not threshold_metric:
        return joined
    others = by_half[0].take(second), by_half[1].take(~second)
    picked = [best_threshold(threshold_metric, rows.y, rows.predicted, rows.weight) for rows in others]
    return joined._replace(threshold=np.where(second, picked[1], picked[0]))


def _in_units(outputs: Array, fold: Fold) -> Array:
    """Rounded as the saved file's outputs are."""
    with np.errstate(over="ignore"):
        return fold.y_scaling.undo(outputs).astype(fold.frame.output_type)


def _probabilities(outputs: Array) -> Array:
    columns: Array = metrics.per_class(outputs)
    if columns.min() < 0 or not np.allclose(columns.sum(axis=1), 1, atol=1e-2):
        raise InputError(
            "the model's outputs are not probabilities. End it with sigmoid or softmax, or use from_logits."
        )
    return columns
