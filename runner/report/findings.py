"""What the report states about the trials, the ensemble and the baselines. analysis.py computes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from runner import metrics
from runner.ranking import Standing
from runner.records import Best, Facts, Run
from runner.report import statistics
from runner.report.statistics import Design
from runner.store import combined
from runner.store.baselines import BaselineResults
from runner.store.database import Store
from runner.store.models import formula

NOTICEABLE = 0.005  # as a share of a score

# Why trials were not tested against each other.
WhyUntested = Literal["no validation", "few rows", "one run", "no predictions", "unknown data"]
# How the leader does against a baseline. `ahead` could be chance, and `untested` is a lead that cannot be tested.
Outcome = Literal["beaten", "ahead", "untested", "unbeaten"]


@dataclass(frozen=True)
class Entry:
    """A line of the leaderboard."""

    store: Store
    facts: Facts
    standing: Standing
    architecture: str  # after its sweep's name, where sweeps are compared
    label: str = ""
    interval: tuple[float, float] | None = None
    tied: bool = False  # tested against the leader, and not significantly worse
    repeated: bool = False  # a line above it has the very same runs, from another of the compared sweeps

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
    def saved(self) -> Run:
        """The model that stands for this trial, preferring the one in best/."""
        run = self.store.run(self.best.run) if self.best and not self.best.weights else None
        return run or combined.of_trial(self.store, self.standing.runs)

    def formula(self, most: int = 12) -> str:
        """The formula of that model, if it is linear."""
        return formula(self.store, self.saved, most)


@dataclass(frozen=True)
class Ensemble:
    """The ensemble in best/. Its scores come from weights that were chosen on other rows."""

    best: Best
    models: int
    score: float
    interval: tuple[float, float] | None
    scores: Mapping[str, float]  # every metric
    beaten: bool  # the best trial is significantly better


@dataclass(frozen=True)
class Baseline:
    key: str  # as in `BaselineResults`
    name: str
    score: float
    interval: tuple[float, float] | None
    test: float | None
    outcome: Outcome  # on the test rows, if both were scored there


@dataclass(frozen=True)
class Findings:
    sweeps: Sequence[Facts]
    entries: Sequence[Entry]
    architectures: Sequence[str]  # in the config's order, which decides their colours
    varying: Sequence[str]
    design: Design
    baseline_results: BaselineResults | None
    why_untested: WhyUntested | None = None
    baselines: Sequence[Baseline] = ()
    test: float | None = None  # the score of best/ on the test rows
    test_interval: tuple[float, float] | None = None
    ensemble: Ensemble | None = None

    @property
    def facts(self) -> Facts:
        """The first sweep's. Compared sweeps have the same data and metric."""
        return self.sweeps[0]

    @property
    def notes(self) -> list[str]:
        """The notes on the data, except likely leaks, which go in the verdict."""
        data = self.facts.data
        return [note for note in data.notes if note not in data.leaks] if data else []

    @property
    def complete(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.standing.complete]

    @property
    def leader(self) -> Entry | None:
        return self.entries[0] if self.entries and self.entries[0].standing.complete else None

    @property
    def best_per_architecture(self) -> list[Entry]:
        """Each architecture's best trial, best first."""
        first: dict[str, Entry] = {}
        for entry in self.entries:
            first.setdefault(entry.architecture, entry)
        return list(first.values())

    @property
    def baseline_names(self) -> dict[str, str]:
        constant = "the majority class" if self.facts.data and self.facts.data.classes else "the mean"
        if self.design.metric in metrics.THRESHOLDED:  # which class it is depends on the threshold
            constant = "a constant guess"
        return {"constant": constant, "linear": "a linear model", "trees": "gradient-boosted trees"}

    @property
    def better_baseline(self) -> Baseline | None:
        """The best baseline, if it scores beyond the best model's interval: on the test rows, if both have them."""
        tested = [(each.test, each) for each in self.baselines if each.test is not None]
        scored, shown = tested or [(each.score, each) for each in self.baselines], self.ensemble or self.leader
        interval, higher = self.test_interval if tested else shown and shown.interval, self.facts.higher
        if not scored or not interval or self.why_untested == "no validation":
            return None
        score, best = max(scored, key=lambda pair: statistics.lead(pair[0], 0, higher))
        return best if statistics.lead(score, interval[higher], higher) > NOTICEABLE * abs(score) else None
