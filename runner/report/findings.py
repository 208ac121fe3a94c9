"""What the stores show: the trials in order, each with its interval and how it stands against the leader."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from runner import metrics, ranking
from runner.dataset import Array
from runner.evidence import Evidence, Held
from runner.ranking import Standing
from runner.report import statistics, wording
from runner.report.statistics import Design, Sample
from runner.store.database import Store
from runner.trial import Best, Facts

FEWEST_ROWS = 20
_FROM_PREDICTIONS = {*metrics.HIGHER, *(name for names in metrics.BY_ROW.values() for name in names)}

# Why trials were not tested against each other.
Doubt = Literal["no validation", "few rows", "one run", "no predictions"]


@dataclass(frozen=True)
class Entry:
    """A line of the leaderboard."""

    store: Store
    facts: Facts
    standing: Standing
    architecture: str  # after its sweep's name, where sweeps are compared
    label: str = ""
    interval: tuple[float, float] | None = None
    tied: bool = False  # tested against the leader, and not told apart

    @property
    def score(self) -> float:
        assert self.standing.score is not None, "only asked of a complete trial"
        return self.standing.score

    @property
    def best(self) -> Best | None:
        """What best/ holds, if that is this trial."""
        best = self.facts.best
        return best if best and best.trial == self.standing.trial else None

    @property
    def line(self) -> Sequence[float]:
        return self.best.line if self.best and self.best.line else self.standing.runs[0].line


@dataclass(frozen=True)
class Baseline:
    name: str
    score: float
    interval: tuple[float, float] | None
    test: float | None
    # How the leader does against it, on the test rows if both were scored there. `ahead` could be chance.
    outcome: Literal["beaten", "ahead", "unbeaten"]


@dataclass(frozen=True)
class Findings:
    sweeps: Sequence[Facts]
    entries: Sequence[Entry]
    architectures: Sequence[str]  # in the config's order, which decides their colours
    varying: Sequence[str]
    design: Design
    evidence: Evidence | None
    doubt: Doubt | None = None
    baselines: Sequence[Baseline] = ()
    test: float | None = None  # the leader's score on the test rows
    test_interval: tuple[float, float] | None = None

    @property
    def facts(self) -> Facts:
        """Compared sweeps agree on data and metric, so for those the first speaks for all."""
        return self.sweeps[0]

    @property
    def complete(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.standing.complete]

    @property
    def leader(self) -> Entry | None:
        return self.entries[0] if self.entries and self.entries[0].standing.complete else None

    @property
    def champions(self) -> list[Entry]:
        """Each architecture's best trial, best first."""
        first: dict[str, Entry] = {}
        for entry in self.entries:
            first.setdefault(entry.architecture, entry)
        return list(first.values())


def examine(stores: Sequence[Store]) -> Findings:
    """Rank and test the trials of sweeps that share their data and metric."""
    sweeps = [store.facts() for store in stores]
    entries, architectures = _ranked(stores, sweeps)
    varying = ranking.varying(entry.standing.runs[0] for entry in entries)
    entries = [replace(e, label=wording.label(e.architecture, e.standing.parameters, varying)) for e in entries]
    data = sweeps[0].data
    saved = (Evidence.load(store, data.fingerprint) for store in stores) if data else ()
    found = Findings(sweeps, entries, architectures, varying, _design(sweeps[0]), next(filter(None, saved), None))
    if not found.leader:
        return found
    leading = _sample(found.leader, found)
    found = replace(found, doubt=_doubt(found, leading))
    rivals = len(found.complete) - 1
    tested = [_tested(entry, leading, rivals, found) if entry.standing.complete else entry for entry in entries]
    return _with_baselines(replace(found, entries=tested), leading)


def _ranked(stores: Sequence[Store], sweeps: Sequence[Facts]) -> tuple[list[Entry], list[str]]:
    entries: dict[object, Entry] = {}
    architectures: dict[str, None] = {}
    for store, facts in zip(stores, sweeps, strict=True):
        runs, prefix = store.runs(), f"{facts.name}/" if len(stores) > 1 else ""
        architectures |= dict.fromkeys(prefix + run.architecture for run in runs)
        earlier = {frozenset(run.digest for run in entry.standing.runs) for entry in entries.values()}
        for standing in ranking.rank(runs, facts):
            # The very same runs in two sweeps are one trial, which must not be its own rival.
            if frozenset(run.digest for run in standing.runs) not in earlier:
                entries[len(entries)] = Entry(store, facts, standing, prefix + standing.architecture)

    def order(entry: Entry) -> tuple[bool, float]:
        score = entry.standing.score
        return not entry.standing.complete, np.inf if score is None else statistics.lead(0, score, sweeps[0].higher)

    present = {entry.architecture for entry in entries.values()}
    return sorted(entries.values(), key=order), [name for name in architectures if name in present]


def _design(facts: Facts) -> Design:
    name = facts.metric.removeprefix("val_")
    if not facts.data or not facts.data.folds:
        return Design(name, facts.higher, rows=0)
    training, validation = map(sum, zip(*facts.data.folds, strict=True))
    return Design(name, facts.higher, validation or training, len(facts.data.folds), validation / max(training, 1))


def _doubt(found: Findings, leading: Sample) -> Doubt | None:
    if not found.facts.metric.startswith("val_"):
        return "no validation"
    if 0 < found.design.rows < FEWEST_ROWS:
        return "few rows"
    if len(leading.scores) == 1:
        return "one run"
    return "no predictions" if found.design.folds == 1 and leading.pulls is None else None


def _tested(entry: Entry, leading: Sample, rivals: int, found: Findings) -> Entry:
    sample = _sample(entry, found)
    # In a comparison of sweeps a rival may have one run, which says nothing of its seeds.
    apart = len(sample.scores) > 1 and statistics.beats(leading, sample, found.design, rivals)
    tied = not (found.doubt or apart or entry is found.leader)
    return replace(entry, interval=statistics.interval(sample, found.design), tied=tied)


def _held(found: Findings) -> Sequence[Held]:
    """The rows that the ranking metric was measured on, if they are the stored ones."""
    data = found.facts.data
    if not (found.evidence and data and found.design.metric in _FROM_PREDICTIONS):
        return ()
    return found.evidence.folds if found.facts.metric.startswith("val_") == bool(data.folds[0][1]) else ()


def _sample(entry: Entry, found: Findings) -> Sample:
    runs = sorted(entry.standing.runs, key=lambda run: run.seed)
    scores = np.array([run.metrics[found.facts.metric] for run in runs])
    if found.design.folds > 1:
        folds = [run.fold for run in runs]
        return Sample(np.bincount(folds, scores) / np.bincount(folds))
    held, pulls = _held(found), None
    if held:
        predictions = [entry.store.arrays(run.name, "predictions").get("held") for run in runs]
        pulls = _pulls(held[0], predictions, found.design.rows, found)
    return Sample(scores, tuple(run.seed for run in runs), pulls)


def _pulls(held: Held, predictions: Sequence[Array | None], rows: int, found: Findings) -> Array | None:
    """None where predictions are missing, or the groups that they would be resampled by."""
    split = found.facts.data.split if found.facts.data else ""
    stored = [predicted for predicted in predictions if predicted is not None]
    if len(stored) < len(predictions) or (split == "grouped" and held.groups is None):
        return None
    values = sum(statistics.influence(found.design.metric, held.y, predicted) for predicted in stored)
    units = statistics.blocks(len(held.y)) if split == "ordered" and held.groups is None else held.groups
    return statistics.pulls(np.divide(values, len(stored)), units, rows)


def _baseline_samples(parts: Sequence[Held], design: Design, found: Findings) -> dict[str, Sample]:
    samples = {}
    for name in parts[0].scores if parts else ():
        if all(design.metric in held.scores.get(name, ()) for held in parts):
            scores = np.array([held.scores[name][design.metric] for held in parts])
            pulls = _pulls(parts[0], [parts[0].predicted[name]], design.rows, found) if len(parts) == 1 else None
            samples[name] = Sample(scores, pulls=pulls)
    return samples


def _on_test_rows(found: Findings, design: Design) -> tuple[Sample | None, Mapping[str, Sample]]:
    """The model in best/ and the baselines, where that model is the leader's and there are test rows."""
    leader = found.entries[0]
    if not leader.best or f"test_{design.metric}" not in leader.best.test:
        return None, {}
    scores = np.array([leader.best.test[f"test_{design.metric}"]])
    held = found.evidence.test if found.evidence and design.metric in _FROM_PREDICTIONS else None
    if not held:
        return Sample(scores), {}
    predicted = leader.store.arrays(leader.best.run, "test").get("predicted")
    return Sample(scores, pulls=_pulls(held, [predicted], design.rows, found)), _baseline_samples([held], design, found)


def _with_baselines(found: Findings, leading: Sample) -> Findings:
    data = found.facts.data
    testing = replace(found.design, rows=data.test_rows if data else 0, folds=1)
    final, on_test = _on_test_rows(found, testing)
    constant = "the majority class" if data and data.classes else "the mean"
    names = {"constant": constant, "linear": "a linear model", "trees": "gradient-boosted trees"}
    baselines = []
    for key, sample in _baseline_samples(_held(found), found.design, found).items():
        if final and key in on_test:
            ours, theirs = final, on_test[key]
            sure = testing.rows >= FEWEST_ROWS and statistics.beats(ours, theirs, testing)
        else:
            ours, theirs = leading, sample
            enough = found.doubt not in ("few rows", "no validation")
            sure = enough and statistics.beats(ours, theirs, found.design, len(found.complete))
        # A lead that the printed digits do not show is none.
        shown = wording.number(ours.mean) != wording.number(theirs.mean)
        ahead = shown and statistics.lead(ours.mean, theirs.mean, found.design.higher) > 0
        test, interval = on_test[key].mean if key in on_test else None, statistics.interval(sample, found.design)
        baselines.append(
            Baseline(
                names[key], sample.mean, interval, test, "unbeaten" if not ahead else "beaten" if sure else "ahead"
            )
        )
    if not final:
        return replace(found, baselines=baselines)
    return replace(found, baselines=baselines, test=final.mean, test_interval=statistics.interval(final, testing))
