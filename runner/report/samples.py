"""Reads what the statistics need from the store: each model's scores, and each row's part in them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from runner import metrics
from runner.arrays import Array
from runner.influence import influence
from runner.metrics import Predictions
from runner.records import Best, Facts, Run
from runner.report import statistics
from runner.report.statistics import Design, Sample
from runner.store.baselines import BaselineResults, HeldOut
from runner.store.database import Store


@dataclass(frozen=True)
class Samples:
    facts: Facts
    results: BaselineResults | None

    @property
    def design(self) -> Design:
        """How the scores that rank trials were measured."""
        name, data = self.facts.metric.removeprefix("val_"), self.facts.data
        if not data or not data.folds:
            return Design(name, self.facts.higher, rows=0)
        training, validation = map(sum, zip(*data.folds, strict=True))
        return Design(name, self.facts.higher, validation or training, len(data.folds), validation / max(training, 1))

    @property
    def test_design(self) -> Design:
        return replace(self.design, rows=self.facts.data.test_rows if self.facts.data else 0, folds=1)

    @property
    def held(self) -> Sequence[HeldOut]:
        """The rows that the ranking metric was measured on, if they are the stored ones."""
        data = self.facts.data
        return (
            self.results.folds
            if self.results and data and self.facts.metric.startswith("val_") == data.validated
            else ()
        )

    @property
    def built_in(self) -> bool:
        """Whether the ranking metric is built in, and not one of the config's own under the same name."""
        name = self.design.metric
        replaced = name in metrics.FOR_RARE_CLASSES and self.results and self.results.extra not in ("", name)
        return name in metrics.BUILT_IN and not replaced

    def of_trial(self, store: Store, planned: Sequence[Run]) -> Sample:
        runs = sorted(planned, key=lambda run: run.seed)
        scores = np.array([run.scores[self.facts.metric] for run in runs])
        if self.design.folds > 1:
            folds = [run.fold for run in runs]
            return Sample(np.bincount(folds, scores) / np.bincount(folds))
        return Sample(scores, tuple(run.seed for run in runs), self._of_runs(store, runs), runs.index(planned[0]))

    def of_ensemble(self, store: Store, run: Run) -> Sample:
        contributions = self._of_runs(store, [run]) if self.design.folds == 1 else None
        return Sample(store.arrays(run.name, "folds")[self.facts.metric], contributions=contributions)

    def of_best_on_test_rows(self, store: Store, best: Best) -> Sample | None:
        if (score := best.test.get(f"test_{self.design.metric}")) is None:
            return None
        held, predicted, contributions = self.results and self.results.test, store.arrays(best.run, "test"), None
        if held and predicted and (run := store.run(best.run)):
            rows = Predictions(held.y, predicted["predicted"], held.weight, run.threshold)
            contributions = self._contributions(held, [rows], self.test_design)
        return Sample(np.array([score]), contributions=contributions)

    def of_baselines(self, on_test_rows: bool = False) -> dict[str, Sample]:
        test = [self.results.test] if self.results and self.results.test else []
        parts, design = (test, self.test_design) if on_test_rows else (self.held, self.design)
        samples = {}
        for name in parts[0].scores if parts else ():
            if all(design.metric in held.scores.get(name, ()) for held in parts):
                scores, first = np.array([held.scores[name][design.metric] for held in parts]), parts[0]
                contributions = None if parts[1:] else self._contributions(first, [first.of_baseline(name)], design)
                samples[name] = Sample(scores, contributions=contributions)
        return samples

    def _of_runs(self, store: Store, runs: Sequence[Run]) -> Array | None:
        if not (held := self.held):
            return None
        return self._contributions(held[0], [held[0].of_run(store, run.name) for run in runs], self.design)

    def _contributions(self, held: HeldOut, models: Sequence[Predictions | None], design: Design) -> Array | None:
        """None for a metric that is not built in, and without the predictions or the groups to resample."""
        split, stored = self.facts.data.split if self.facts.data else "", [rows for rows in models if rows]
        if not self.built_in or len(stored) < len(models) or (split == "grouped" and held.groups is None):
            return None
        units = statistics.blocks(len(held.y)) if split == "ordered" and held.groups is None else held.groups
        influences = (influence(design.metric, rows) for rows in stored)
        return np.array([statistics.contributions(each, units, design.rows) for each in influences])
