"""The names and directions of metrics, and the built-in ones, for networks and baselines alike.

`y` is `Rows.y`. `predicted` is (rows, targets) in the target's own units, or (rows, classes) probabilities.
`weight` is `Rows.weight`, and counts as scikit-learn's `sample_weight` does.
"""

import re
from typing import Any, NamedTuple

import numpy as np

from runner import class_metrics
from runner.arrays import Array
from runner.class_metrics import Threshold
from runner.errors import InputError
from runner.folds import Task
from runner.recipe import Call, Recipe

# The metrics that are means over rows, and so are known after every epoch. The first is the default.
BY_ROW = {"regression": ("rmse", "mae"), "classification": ("log_loss", "accuracy")}
THRESHOLDED = ("f1", "balanced_accuracy")  # ranking two classes by one of these chooses the threshold between them
FOR_RARE_CLASSES = (*THRESHOLDED, "pr_auc")  # an extra metric or a parameter may have one of these names too
WEIGHTED_LOSS = "weighted_log_loss"  # with `class_weight`. It picks the epoch where the ranking metric cannot
HIGHER = frozenset({"r2", "accuracy", "auc", *FOR_RARE_CLASSES})
BUILT_IN = HIGHER.union(*BY_ROW.values(), ["rmsle"])
_BETTER = {  # by the start of a word. The first that a name has decides, so `brier_score` falls.
    False: "error|loss|brier|false|cross|divergence|distance|hinge|poisson|perplexity"
    "|(r?mse|mae|mape|msle|ppl|nll|wer)\\b",
    True: "accuracy|precision|recall|score|similarity|correlation|sensitivity|specificity|true|reward|return"
    "|(acc|auc|iou|f1|r2|bleu)\\b",
}


class Predictions(NamedTuple):
    """All that a metric needs to know of some rows."""

    y: Array
    predicted: Array
    weight: Array | None = None
    threshold: Threshold = None

    def take(self, rows: Array) -> Predictions:
        """Only these rows."""
        return Predictions._make(each[rows] if isinstance(each, np.ndarray) else each for each in self)

    def score(self, task: Task, prefix: str = "") -> dict[str, float]:
        return score(task, self.y, self.predicted, prefix, self.weight, self.threshold)


def higher_is_better(name: str) -> bool | None:
    """The direction that a metric's name implies, if any."""
    words = re.sub(r"(?=[A-Z][a-z])|[_/-]", " ", name).lower()
    return next((higher for higher, starts in _BETTER.items() if re.search(rf"\b({starts})", words)), None)


def names(task: Task) -> tuple[str, ...]:
    whole = THRESHOLDED + ("auc", "pr_auc") * (len(task.classes) == 2) if task.classes else ("r2", "rmsle")
    return BY_ROW[task.kind] + whole


def per_epoch(task: Task, watch: str) -> tuple[str, ...]:
    """The built-in metrics that are computed after each epoch."""
    return BY_ROW[task.kind] + (watch,) * (watch in ("rmsle", WEIGHTED_LOSS))


def watched(ranked_by: str, task: Task, stops_early: bool, weights_classes: bool) -> str:
    """`Recipe.watch`. Plain log loss would pick a late, overfitted epoch of a training that favours a rare class."""
    if ranked_by == "rmsle" or (stops_early and ranked_by in BY_ROW[task.kind][1:]):
        return ranked_by
    return WEIGHTED_LOSS if weights_classes and ranked_by not in ("", "loss", *BY_ROW[task.kind]) else ""


def column(call: Call) -> str:
    """The column of an extra metric: its `name`, or else its class in snake case."""
    name = call.name if isinstance(call.name, str) else call.name.name
    return str(dict(call.kwargs).get("name") or re.sub(r"(?<=[a-z0-9])(?=[A-Z][a-z])", "_", name).lower())


def directions(recipe: Recipe, task: Task) -> dict[str, bool | None]:
    """For each metric, built in or extra, whether higher is better, where that is known."""
    higher: dict[str, bool | None] = {name: name in HIGHER for name in names(task)}
    replaceable = set(FOR_RARE_CLASSES)
    for call in recipe.metrics:
        if column(call) in (*higher, "loss") and column(call) not in replaceable:
            raise InputError(f"{column(call)!r} is logged already. Remove it, or give it a name=.", call.origin)
        replaceable.discard(column(call))
        stock = higher_is_better(call.name) if isinstance(call.name, str) else None
        higher[column(call)] = higher_is_better(column(call)) if stock is None else stock
    return higher


def per_class(probabilities: Any, ops: Any = np) -> Any:
    """A column a class, also from the one column of a sigmoid."""
    return ops.concatenate([1 - probabilities, probabilities], axis=1) if probabilities.shape[1] == 1 else probabilities


def terms(name: str, y: Any, predicted: Any, ops: Any = np) -> Any:
    """What each row adds to a metric of `BY_ROW`. `ops` is NumPy or, inside a compiled program, `keras.ops`."""
    if name == "rmse":
        return ops.mean(ops.square(predicted - y), axis=1)
    if name == "rmsle":  # a negative prediction counts as 0
        return ops.mean(ops.square(ops.log1p(ops.maximum(predicted, 0.0)) - ops.log1p(ops.maximum(y, 0.0))), axis=1)
    if name == "mae":
        return ops.mean(ops.abs(predicted - y), axis=1)
    actual = ops.equal(y, ops.arange(predicted.shape[1], dtype="float32"))  # (rows, classes), one-hot
    if name == "accuracy":
        return ops.where(ops.equal(ops.argmax(predicted, axis=1), ops.argmax(actual, axis=1)), 1.0, 0.0)
    return -ops.log(ops.clip(ops.sum(ops.where(actual, predicted, 0.0), axis=1), 1e-7, 1.0))


def from_mean(name: str, mean: Any, ops: Any = np) -> Any:
    """A metric of `BY_ROW` from the mean of its `terms`."""
    return ops.sqrt(mean) if name in ("rmse", "rmsle") else mean


def row_error(metric: str, task: Task) -> str:
    """The ranking metric if it is a smooth error that `terms` knows, and else the task's default metric."""
    name = metric.removeprefix("val_")
    return name if name in ("mae", "rmsle") else BY_ROW[task.kind][0]


def mean_error(name: str, y: Array, predicted: Array, weight: Array | None = None) -> float:
    """A metric that `terms` knows."""
    return float(from_mean(name, np.average(terms(name, y, predicted), weights=weight)))


def score(
    task: Task, y: Array, predicted: Array, prefix: str = "", weight: Array | None = None, threshold: Threshold = None
) -> dict[str, float]:
    """The built-in metrics that are defined: r2 needs a target that varies, rmsle no negative one, auc both classes."""
    if not len(y) or (weight is not None and not weight.any()):
        return {}
    predicted = predicted.astype(np.float64, copy=False)
    values = _of_classes(y, predicted, weight, threshold) if task.classes else _of_numbers(y, predicted, weight)
    return {prefix + name: float(value) for name, value in values.items()}


def _of_numbers(y: Array, predicted: Array, weight: Array | None) -> dict[str, float]:
    values = {name: mean_error(name, y, predicted, weight) for name in BY_ROW["regression"]}
    if np.ptp(y if weight is None else y[weight > 0], axis=0).all():
        errors, variance = (np.average(np.square(y - x), 0, weight) for x in (predicted, np.average(y, 0, weight)))
        values["r2"] = 1 - np.mean(errors / variance)
    return values | ({"rmsle": mean_error("rmsle", y, predicted, weight)} if y.min() >= 0 else {})


def _of_classes(y: Array, predicted: Array, weight: Array | None, threshold: Threshold) -> dict[str, float]:
    actual, chosen = y[:, 0].astype(np.intp), class_metrics.predicted_classes(predicted, threshold)
    values = {"log_loss": mean_error("log_loss", y, predicted, weight)}
    values |= class_metrics.of_choices(actual, chosen, weight, predicted.shape[1])
    if predicted.shape[1] == 2:
        values |= class_metrics.of_ordering(class_metrics.counts(actual == 1, predicted[:, 1], weight))
    return values
