"""Simple models on the sweep's own splits: what a network has to beat.

They run on one core beside training, so each fit has a budget, and `Evidence.notes` says where that bound it.
"""

import threading
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from runner import metrics
from runner.dataset import Array, Fold, Rows, Task, spread, stored_rows
from runner.evidence import Evidence, Held
from runner.trial import FINAL

if TYPE_CHECKING:
    from runner.data import Dataset

MOST_INPUTS = {"linear": 1024, "trees": 256}
MOST_VALUES = {"linear": 6_000_000, "trees": 4_000_000}  # rows x inputs x outputs of one fit
FEWEST_ROWS = 2000  # a budget never cuts the rows below this
MOST_TREES = 300
MOST_POINTS = 1000
_NAMES = {"linear": "the linear baseline", "trees": "the boosted trees"}

Predictor = Callable[[Array], Array]


def gather(dataset: "Dataset", stop: threading.Event) -> Evidence | None:
    """Fit and score the baselines on every fold and on the test rows. None once `stop` is set."""
    import sklearn.ensemble  # noqa: F401  # slow, so not at the top; and loaded before its threads are limited
    from threadpoolctl import threadpool_limits

    notes: dict[str, str] = {}
    with threadpool_limits(1):
        first = dataset.fold(0)
        folds, final = [], _fit(first, stop, notes)
        line = _line(first, final.get("linear"))
        for index in range(len(dataset.facts.folds)):
            fold = dataset.fold(index)
            models = _fit(fold, stop, notes) if index else final
            folds.append(_score(models, dataset.task, fold.held, dataset.groups(index), stop))
            if stop.is_set():
                return None
        test = None
        if dataset.facts.test_rows:
            fold = dataset.fold(FINAL)
            models = _fit(fold, stop, notes) if len(folds) > 1 else final
            test = _score(models, dataset.task, dataset.test(fold), None, stop)
    return None if stop.is_set() else Evidence(folds, test, _points(first), line, list(notes.values()))


def _fit(fold: Fold, stop: threading.Event, notes: dict[str, str]) -> dict[str, Predictor]:
    task, y = fold.task, fold.train.y
    constant = np.bincount(y[:, 0].astype(int), minlength=len(task.classes)) / len(y) if task.classes else y.mean(0)
    models: dict[str, Predictor] = {"constant": lambda x: np.tile(constant, (len(x), 1))}
    for name in ("linear", "trees"):
        if not stop.is_set():
            models[name] = _fit_within_budget(name, fold, notes) or models["constant"]
    return models


def _fit_within_budget(name: str, fold: Fold, notes: dict[str, str]) -> Predictor | None:
    """None where the training rows have one value of the target, and so nothing to learn but that."""
    task, x = fold.task, fold.train.x.reshape(len(fold.train), -1)
    columns = spread(x.shape[1], MOST_INPUTS[name])
    most = max(FEWEST_ROWS, MOST_VALUES[name] // (len(columns) * task.outputs))
    rows = np.sort(np.random.default_rng(0).permutation(len(x))[:most])
    cuts = [
        f"{len(kept):,} of the {total:,} {what}"
        for kept, total, what in ((rows, len(x), "training rows"), (columns, x.shape[1], "inputs"))
        if len(kept) < total
    ]
    if cuts:
        notes.setdefault(name, f"To save time, {_NAMES[name]} saw only {' and '.join(cuts)}.")
    y = fold.train.y[rows]
    if not np.ptp(y, axis=0).any():
        return None
    model = (_linear if name == "linear" else _trees)(task, len(rows), len(columns))
    with warnings.catch_warnings(action="ignore"):  # a fit that stops short of converging is still a baseline
        model.fit(x[np.ix_(rows, columns)].astype(np.float64), y[:, 0].astype(int) if task.classes else y)

    def predict(inputs: Array) -> Array:
        inputs = inputs.reshape(len(inputs), -1)[:, columns].astype(np.float64)
        if not task.classes:
            return np.reshape(model.predict(inputs), (len(inputs), -1))
        probabilities = np.zeros((len(inputs), len(task.classes)))  # a class that training lacked stays at 0
        probabilities[:, model.classes_] = model.predict_proba(inputs)
        return probabilities

    return predict


def _linear(task: Task, rows: int, inputs: int) -> Any:
    """Least squares or logistic regression, with a firmer penalty where rows are scarce."""
    from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    if task.classes:
        model = LogisticRegression(C=1 if rows >= 10 * inputs else min(1, 10 / inputs))
    else:
        model = Ridge(alpha=1e-6) if rows >= 10 * inputs else RidgeCV(np.logspace(-3, 4, 8))
    return make_pipeline(StandardScaler(copy=False), model)


def _trees(task: Task, rows: int, inputs: int) -> Any:
    """Leaves shrink with the table. Each output takes a tree a round, so many outputs get fewer, longer steps."""
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
    from sklearn.multioutput import MultiOutputRegressor

    rounds = int(np.clip(MOST_TREES // task.outputs, 10, 100 if rows >= 500 else 50))
    options = {
        "max_iter": rounds,
        "learning_rate": 0.1 if rounds >= 50 else 0.2,
        "min_samples_leaf": int(np.clip(rows // 20, 2, 20)),
        "max_bins": 255 if inputs <= 32 else 63,
        "l2_regularization": 1.0 if task.classes else 0.0,  # or pure leaves grow overconfident
        "early_stopping": False,
        "random_state": 0,
    }
    if task.classes:
        return HistGradientBoostingClassifier(**options)
    return MultiOutputRegressor(HistGradientBoostingRegressor(**options))


def _score(models: dict[str, Predictor], task: Task, rows: Rows, groups: Array | None, stop: threading.Event) -> Held:
    kept = stored_rows(len(rows), task)
    predicted = {name: model(rows.x) for name, model in models.items() if not stop.is_set()}
    return Held(
        rows.y[kept],
        None if groups is None else np.unique(groups[kept], return_inverse=True)[1],
        {name: metrics.score(task, rows.y, values) for name, values in predicted.items()},
        {name: values[kept] for name, values in predicted.items()},
    )


def _line(fold: Fold, linear: Predictor | None) -> list[float]:
    """The weights and intercept in the data's own units, read off at the origin and one step along each input."""
    shape = fold.train.x.shape
    if not linear or fold.task.classes or fold.task.outputs > 1 or len(shape) > 2 or shape[1] > MOST_INPUTS["linear"]:
        return []
    values = linear(fold.x_scaling.apply(np.eye(shape[1] + 1, shape[1])))[:, 0]
    return [*(values[:-1] - values[-1]).tolist(), float(values[-1])]


def _points(fold: Fold) -> dict[str, Array]:
    if fold.grid is None:
        return {}
    points = {"grid": fold.grid}
    for name, rows in (("train", fold.train), ("validation", fold.validation)):
        kept = spread(len(rows), MOST_POINTS)
        points[name] = np.column_stack([fold.x_scaling.undo(rows.x[kept]), rows.y[kept]])
    return points
