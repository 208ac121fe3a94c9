"""How the best model fits the test and validation rows: its errors, or its confusion matrix and ROC curves."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from runner import class_metrics
from runner.arrays import Array, sample_rows
from runner.metrics import Predictions
from runner.records import DataFacts
from runner.report import fitted_curves
from runner.report.curves import rounded
from runner.report.findings import Entry, Findings
from runner.report.scores import best_model, held_rows
from runner.store.baselines import BaselineResults, HeldOut
from runner.wording import count, number

MOST_POINTS = 2000
MOST_TARGETS = 6
MOST_CLASSES = 16
MOST_ROC_CURVES = 4
MOST_ROC_POINTS = 400


@dataclass(frozen=True)
class Confusion:
    classes: Sequence[str]
    counts: Sequence[Sequence[float]]  # [actual][predicted]


@dataclass(frozen=True)
class Part:
    """A model's predictions for one kind of rows."""

    kind: str  # test, validation or training
    note: str  # which model, and which rows
    rows: Predictions
    accuracy: float | None  # as the rest of the report states it


def confusion(actual: Array, predicted: Array, classes: Sequence[str], weight: Array | None = None) -> Confusion:
    """Count the pairs of class numbers. Beyond MOST_CLASSES, the rarest classes share the last row and column."""
    names, place = list(classes), np.arange(len(classes))
    if len(classes) > MOST_CLASSES:
        common = np.sort(_commonest(actual, MOST_CLASSES - 1))
        place = np.full(len(classes), len(common))
        place[common] = np.arange(len(common))
        names = [*(classes[index] for index in common), "(others)"]
    counts = np.bincount(place[actual] * len(names) + place[predicted], weight, minlength=len(names) ** 2)
    return Confusion(names, counts.reshape(len(names), -1).tolist())


def roc(positive: Array, probability: Array, weight: Array | None = None) -> Array:
    """(thresholds, 2) false and true positive rates, from (0, 0) to (1, 1). Tied rows make one slanted step."""
    _, true, false = class_metrics.counts(positive, probability, weight)
    return np.vstack([[0, 0], np.column_stack([class_metrics.ratio(each, each[-1]) for each in (false, true)])])


def of_leader(found: Findings) -> dict[str, Any]:
    """The data of the fit's charts: a `curve`, or `parts` with a key for each kind of chart that applies."""
    leader, data, results = found.leader, found.facts.data, found.baseline_results
    if not (leader and data and results):
        return {}
    if results.points:
        return {"curve": fitted_curves.of_architectures(found, results.points)}
    parts = filter(None, [_test_part(leader, data, results), _held_part(found, leader, data, results)])
    charts = [_classes(part, data.classes) if data.classes else _errors(part, data.targets) for part in parts]
    return {"parts": charts} if charts else {}


def _test_part(leader: Entry, data: DataFacts, results: BaselineResults) -> Part | None:
    best, held = leader.best, results.test
    run = leader.store.run(best.run) if best else None
    if not (best and run and held and (stored := leader.store.arrays(run.name, "test"))):
        return None
    rows = _sampled(len(held.y), data.test_rows) + count(data.test_rows, "test row")
    predictions = Predictions(held.y, stored["predicted"], held.weight, run.threshold)
    return Part(
        "test", f"best/, which is {best_model(leader)}, on {rows}.", predictions, best.test.get("test_accuracy")
    )


def _held_part(found: Findings, leader: Entry, data: DataFacts, results: BaselineResults) -> Part | None:
    """The predictions behind the score that the verdict states: the ensemble's, or those of the leader's runs."""
    runs = list(leader.standing.runs)
    runs = runs if data.classes else [run for run in runs if run.seed == runs[0].seed]  # a dot a row
    seeds = len({run.seed for run in runs})
    model = f"The best trial with {f'each of its {seeds} seeds' if seeds > 1 else f'seed {runs[0].seed}'}"
    held, names = [results.folds[run.fold] for run in runs], [run.name for run in runs]
    scores, accuracy = [run.scores for run in runs], "val_" * data.validated + "accuracy"
    if ensemble := found.ensemble:
        model, held, names, seeds = "The ensemble in best/", list(results.folds), [ensemble.best.run], 1
        scores = [ensemble.scores]
    stored = [leader.store.arrays(name, "predictions") for name in names]
    if not all(stored):
        return None
    predictions, kind = _joined(held, stored), "validation" if data.validated else "training"
    rows = _sampled(len(predictions.y) // seeds, found.design.rows) + held_rows(found)
    folded = f" of {len(data.folds)} folds, each predicted by models that did not train on it" * (len(data.folds) > 1)
    stated = fmean(each[accuracy] for each in scores) if all(accuracy in each for each in scores) else None
    return Part(kind, f"{model}, on {rows}{folded}.", predictions, stated)


def _joined(held: Sequence[HeldOut], stored: Sequence[dict[str, Array]]) -> Predictions:
    predicted = np.concatenate([arrays["held"] for arrays in stored])
    weights = [each.weight for each in held if each.weight is not None]
    thresholds = [arrays["threshold"] for arrays in stored if "threshold" in arrays]
    y, weight, threshold = (
        np.concatenate(parts)[: len(predicted)] if parts else None  # an ensemble may have stored only its first fold
        for parts in ([each.y for each in held], weights, thresholds)
    )
    assert y is not None
    return Predictions(y, predicted, weight, threshold)


def _sampled(stored: int, rows: int) -> str:
    return f"{stored:,} of the " if stored < rows else ""


def _errors(part: Part, targets: Sequence[str]) -> dict[str, Any]:
    shown = sample_rows(np.stack([part.rows.y, part.rows.predicted], axis=2), MOST_POINTS)  # (rows, targets, 2)
    errors = [
        {"target": target, "points": rounded(shown[:, index], fitted_curves.DIGITS)}
        for index, target in enumerate(targets[:MOST_TARGETS])
    ]
    drawn = f" {len(shown):,} of them are drawn." * (len(shown) < len(part.rows.y))
    return {"kind": part.kind, "note": part.note + drawn, "errors": errors}


def _classes(part: Part, classes: Sequence[str]) -> dict[str, Any]:
    y, probabilities, weight, threshold = part.rows
    actual, predicted = y[:, 0].astype(int), class_metrics.predicted_classes(probabilities, threshold)
    chosen = [1] if len(classes) == 2 else sorted(_commonest(actual, MOST_ROC_CURVES))
    curves = [
        {
            "name": classes[i],
            "points": rounded(sample_rows(roc(positive, probabilities[:, i], weight), MOST_ROC_POINTS)),
        }
        for i in chosen
        if (positive := actual == i).any() and not positive.all()
    ]
    matrix = vars(confusion(actual, predicted, classes, weight)) | {"summary": _accuracy(part, actual == predicted)}
    return {"kind": part.kind, "note": part.note, "confusion": matrix, "roc": curves}


def _accuracy(part: Part, right: Array) -> str:
    """What the matrix adds up to and, where that is not the stated accuracy, why."""
    weight = part.rows.weight
    own = number(float(np.average(right, weights=weight)))
    counted = f"{right.sum():,} of {len(right):,} are right" if weight is None else "Rows count by their weight"
    other = part.accuracy is not None and number(part.accuracy) != own
    stated = "is of all the rows" if part.kind == "test" else "is of all the rows, and gives each fold the same weight"
    return f"{counted}: accuracy {own}." + f" The {number(part.accuracy)} above {stated}." * other


def _commonest(actual: Array, most: int) -> Array:
    return np.argsort(-np.bincount(actual), kind="stable")[:most]
