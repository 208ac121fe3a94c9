"""The metrics and stored predictions of the weights that a learner has now."""

from dataclasses import dataclass

import numpy as np

from runner import metrics
from runner.dataset import Array, Fold, stored_rows
from runner.errors import InputError
from runner.training.extras import Extra
from runner.training.feeds import Feed
from runner.training.learner import Learner


@dataclass(frozen=True)
class Scores:
    metrics: dict[str, float]
    held: Array  # the predictions to store
    curve: Array | None


def score(learner: Learner, feed: Feed) -> Scores | None:
    """None where a prediction is not finite."""
    fold, found = feed.fold, dict[str, float]()
    for held, prefix in ((False, ""), (True, "val_"))[: 1 + feed.validated]:
        y, outputs = feed.predictions(held, learner.predict)
        outputs = _in_units(outputs, fold)
        if not np.isfinite(outputs).all():
            return None
        predicted = _probabilities(outputs) if fold.task.classes else outputs
        found |= metrics.score(fold.task, y, predicted, prefix)
        found |= {prefix + name: _extra(metric, y, outputs) for name, metric in learner.extras.items()}
    curve = None if fold.grid is None else _in_units(learner.predict(feed.units.grid).numpy(), fold)[:, 0]
    finite = {name: value for name, value in found.items() if np.isfinite(value)}
    return Scores(finite, predicted[stored_rows(len(predicted), fold.task)], curve)


def _in_units(outputs: Array, fold: Fold) -> Array:
    """Rounded as the saved file's outputs are."""
    with np.errstate(over="ignore"):
        return fold.y_scaling.undo(outputs).astype(np.float32)


def _probabilities(outputs: Array) -> Array:
    columns: Array = metrics.per_class(outputs)
    if columns.min() < 0 or not np.allclose(columns.sum(axis=1), 1, atol=1e-2):
        raise InputError(
            "the model's outputs are not probabilities. End it with sigmoid or softmax, or use from_logits."
        )
    return columns


def _extra(metric: Extra, y: Array, outputs: Array) -> float:
    metric.update(y.astype(np.float32), outputs)
    return float(metric.take())
