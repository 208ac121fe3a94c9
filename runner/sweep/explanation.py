"""Explains the model in best/: plans a job for each fold within a budget, and stores what comes back.

Each fold's validation rows are predicted by that fold's models, which did not train on them.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from runner import metrics
from runner.arrays import Array, sample_rows
from runner.data import Dataset
from runner.data.encoding import Spec, encode_rows, input_columns
from runner.importance import MOST_CURVES, Shuffled, ShufflePlan, importances
from runner.messages import Done, Explain, Failed, Member
from runner.metrics import Predictions
from runner.records import Run, digest
from runner.report.statistics import blocks
from runner.store.database import Store
from runner.store.explanation import PREDICTIONS, Effect, Explanation
from runner.store.files import write_whole
from runner.store.models import model_files
from runner.sweep.held_out import TEST, HeldOutRows
from runner.tables.variables import Variable

# Work is counted as a model's parameters times the rows that pass through it, so that the result repeats exactly.
WORK_SHARE = 0.04  # of the work of training, which also has a backward pass
LEAST_WORK = 1e9  # about a tenth of a second
# Of shuffled rows. A new row narrows an interval more than a repeat, so repeats only make up for missing rows.
FEWEST_ROWS, MOST_ROWS, MOST_REPEATS = 30, 4000, 5
FEWEST_VALIDATION_ROWS = 10
POINTS, MOST_CURVE_ROWS = 12, 200  # of an effect curve
SHOWN_CURVES, MOST_OUTPUTS = 6, 6


class Explainer:
    def __init__(self, data: Dataset, store: Store, run: Run, metric: str) -> None:
        """`run` is the one in best/, and `metric` ranks trials."""
        self._data, self._store, self._run, self._metric = data, store, run, metrics.row_error(metric, data.task)
        self._files = {"validation": data.source_of("validation"), "test": data.source_of("test")}
        names = [Path(file).name for file in self._files.values()]  # a path depends on the folder of the start
        self._key = digest(run.digest, self._metric, names, hashlib.sha256(data.lines.tobytes()).hexdigest())
        self._note = ""

    @property
    def is_stored(self) -> bool:
        stored = Explanation.load(self._store)
        return bool(stored and stored.key == self._key and (self._store.folder / PREDICTIONS).exists())

    def jobs(self) -> list[Explain]:
        """One for each fold. A refit has no held-out rows of its own, so its trial's fold models stand for it."""
        store, facts = self._store, self._data.facts
        if not facts.validated:
            self._note = "Importance needs validation rows."
            return []
        shares, runs = self._shares(), store.runs()
        own = [run for run in runs if (run.trial, run.seed) in shares]
        work = max(LEAST_WORK, WORK_SHARE * sum(run.size * run.epochs * facts.folds[run.fold][0] for run in runs))
        jobs = []
        for index in range(len(facts.folds)):
            parts = sorted((run for run in own if run.fold == index), key=lambda run: not run.embedded)
            members = [Member(run.name, shares[run.trial, run.seed], model_files(store.folder, run)) for run in parts]
            jobs.append(Explain(members, index, parts[0].embedded, self._plan(parts, work / len(facts.folds))))
        return jobs

    def _shares(self) -> dict[tuple[str, int], float]:
        """The weight in best/ of each trial and seed, over all of its folds."""
        shares: dict[tuple[str, int], float] = {}
        for part, weight in [(self._store.run(n), w) for n, w in self._run.members.items()] or [(self._run, 1.0)]:
            assert part
            shares[part.trial, part.seed] = shares.get((part.trial, part.seed), 0) + weight
        return shares

    def _plan(self, runs: Sequence[Run], work: float) -> ShufflePlan | None:
        """As many rows and repeats as `work` allows for one fold's models, of which the first takes the most inputs."""
        specs, facts = (self._store.inputs(runs[0]) or {})["columns"], self._data.facts
        if not (places := input_columns(specs)):  # images and sequences have no columns
            return None
        if min(sizes := [rows for _, rows in facts.folds]) < 2 or sum(sizes) < FEWEST_VALIDATION_ROWS:
            self._note = "There are too few validation rows for importance."
            return None
        folds, width = len(facts.folds), sum(map(len, places.values()))
        allowed = work / sum(run.size + 40 * width + 1000 for run in runs)  # rows; the last two are for copying them
        each = int(0.8 * allowed / len(places))
        if each * folds < FEWEST_ROWS or each < 2:
            self._note = f"No importance: shuffling {len(places):,} columns would take too long beside this training."
            return None
        wanted = max(2, MOST_ROWS // folds)
        rows = min(each, wanted, facts.folds[runs[0].fold][1])
        curve_rows = int(np.clip(0.2 * allowed / MOST_CURVES / POINTS, 2, max(2, MOST_CURVE_ROWS // folds)))
        repeats = min(MOST_REPEATS, each // rows, math.ceil(wanted / rows))
        return ShufflePlan(self._metric, places, self._curve_inputs(specs), rows, repeats, curve_rows)

    def _curve_inputs(self, specs: Sequence[Spec]) -> dict[str, Array]:
        """For each column that varies, its inputs at the points of its effect curve."""
        by_name: dict[str, list[Spec]] = {}
        for spec in specs:
            by_name.setdefault(spec["name"], []).append(spec)
        return {
            f.name: encode_rows(by_name[f.name], [f] * len(by_name[f.name]), self._points[f.name])
            for f in self._data.features
            if f.name in by_name and len(self._points[f.name]) > 1
        }

    @cached_property
    def _points(self) -> dict[str, Array]:
        """By column: the rows whose values its effect curve goes through."""
        return {feature.name: _curve_rows(feature) for feature in self._data.features}

    def save(self, jobs: Sequence[Explain], replies: Sequence[Done | Failed], test: Predictions | None) -> None:
        """Store the explanation, and write predictions.csv. `test` is what best/ predicts for the test rows."""
        found = Explanation(self._run.name, self._key, self._metric, note=self._note)
        results = [reply.value for reply in replies if isinstance(reply, Done)]
        for failed in (reply for reply in replies if isinstance(reply, Failed)):
            reason = failed.reason.partition("\n")[0]
            found, results = replace(found, note=f"The validation rows could not be predicted: {reason}"), []
        if held := self._held_out([predicted for predicted, _ in results], test):
            write_whole(self._store.folder / PREDICTIONS, held.csv_file())
            found = replace(found, worst=held.worst(self._files, self._metric == "rmsle"), classes=held.class_curves())
        if results and jobs[0].plan and all(folds := [shuffled for _, shuffled in results]):
            ranked = importances(list(jobs[0].plan.places), self._metric, folds, self._units(folds))
            effects = [effect for each in ranked[:SHOWN_CURVES] if (effect := self._effect(each.column, folds))]
            rows = sum(len(fold.errors) for fold in folds)
            found = replace(found, rows=rows, importance=ranked, effects=effects)
        found.save(self._store)

    def _units(self, folds: Sequence[Shuffled]) -> Array:
        """For each shuffled row, a number for its group or its stretch of time, or else one of its own."""
        facts, units, first = self._data.facts, [], 0
        for index, (fold, (_, rows)) in enumerate(zip(folds, facts.folds, strict=True)):
            own, groups = blocks(rows) if facts.split == "ordered" else np.arange(rows), self._data.groups(index)
            units.append((first + own if groups is None else groups)[fold.rows])
            first += rows
        return np.concatenate(units)

    def _held_out(self, predicted: Sequence[Array], test: Predictions | None) -> HeldOutRows | None:
        data = self._data
        parts = {i: Predictions(data.held_targets(i), each, data.held_weights(i)) for i, each in enumerate(predicted)}
        if not (parts := parts | ({TEST: test} if test else {})):
            return None
        y, outputs, weights, _ = zip(*parts.values(), strict=True)
        weight = None if weights[0] is None else np.concatenate(weights)
        rows = Predictions(np.concatenate(y), np.concatenate(outputs), weight, self._run.threshold)
        lines = np.concatenate([data.test_lines() if fold == TEST else data.held_lines(fold) for fold in parts])
        return HeldOutRows(data.task, rows, lines, np.repeat(list(parts), list(map(len, y))))

    def _effect(self, column: str, folds: Sequence[Shuffled]) -> Effect | None:
        if not (curves := [fold.curves[column] for fold in folds if column in fold.curves]):
            return None
        task, mean = self._data.task, np.mean(curves, axis=0)
        feature = next(feature for feature in self._data.features if feature.name == column)
        outputs = [1] if len(task.classes) == 2 else np.sort(np.argsort(-np.ptp(mean, axis=0))[:MOST_OUTPUTS])
        predicted = {(task.classes or task.targets)[index]: mean[:, index].tolist() for index in outputs}
        values = [_shown(feature, value) for value in feature.values[self._points[column]].tolist()]
        return Effect(column, feature.kind, values, predicted)


def _curve_rows(feature: Variable) -> Array:
    """Rows that have a category's commonest levels, or a number's values from about its 2nd to its 98th percentile."""
    present = sample_rows(np.flatnonzero(~feature.is_missing), 5000)
    _, first, counts = np.unique(feature.values[present], return_index=True, return_counts=True)
    if feature.kind == "category" or len(first) <= POINTS:
        return np.asarray(present[first[np.sort(np.argsort(-counts, kind="stable")[:POINTS])]])
    below = np.minimum(counts, len(present) / POINTS).cumsum()  # one common value, such as 0, must not take every point
    return np.asarray(present[first[np.unique(below.searchsorted(np.linspace(0.02, 0.98, POINTS) * below[-1]))]])


def _shown(feature: Variable, value: float) -> float | str:
    if feature.kind == "number":
        return float(str(feature.values.dtype.type(value)))
    if feature.kind == "category":
        return feature.levels[int(value)]
    return str(bool(value)).lower() if feature.kind == "boolean" else feature.span(value, value).partition(" to ")[0]
