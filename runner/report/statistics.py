"""Confidence intervals and significance tests for scores. docs/report.md explains the method."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.special import stdtrit

from runner import metrics
from runner.arrays import Array

ALPHA = 0.05
LUCKIEST = 0.2  # the level of the test against a rival's luckiest repeat, as a share of the paired test's
MOST_BLOCKS = 20
_FLOAT32 = 1e-6  # scores closer than this share of themselves differ by rounding
_ERRORS = ("rmse", "rmsle", "mae", "log_loss")
_SHARES = ("accuracy", "auc", *metrics.FOR_RARE_CLASSES)

Part = tuple[float, int]  # one source of noise: its variance, and the degrees of freedom behind that estimate


@dataclass(frozen=True)
class Design:
    """How the scores were measured."""

    metric: str  # without a prefix
    higher: bool
    rows: int  # held rows, over all folds; 0 if unknown
    folds: int = 1
    overlap: float = 0.0  # validation rows per training row


@dataclass(frozen=True)
class Sample:
    """The measurements of one model."""

    scores: Array  # over folds: one a fold, with its seeds averaged. On one split: one a seed
    seeds: tuple[int, ...] = ()
    contributions: Array | None = None  # (seeds, units) on one split, where predictions are stored
    first: int = 0  # on one split, the place of the seed whose model stands for the trial

    @property
    def mean(self) -> float:
        return float(self.scores.mean())

    def only(self, place: int) -> Sample:
        """That of one seed or fold."""
        contributions = None if self.contributions is None else self.contributions[[place]]
        return Sample(self.scores[[place]], contributions=contributions)


@dataclass(frozen=True)
class Estimate:
    """A score, or a lead, with what is known of its noise."""

    value: float
    parts: Sequence[Part]
    least_error: float

    def margin(self, tail: float) -> float:
        """How far chance moves the value one way, in all but a share `tail` of cases.

        Each part has Student's critical value for its own degrees of freedom (Banerjee's rule). Pooling them,
        as Welch's test does, names false winners when two or three seeds happen to agree.
        """
        spread = math.sqrt(sum(variance * _critical(freedom, tail) ** 2 for variance, freedom in self.parts))
        return max(spread, self.least_error * _critical(max(freedom for _, freedom in self.parts), tail))

    def is_positive(self, tail: float) -> bool:
        return bool(self.parts) and self.value > self.margin(tail)


def blocks(rows: int) -> Array:
    """Number the stretches of neighbouring rows that an ordered split resamples whole."""
    return np.arange(rows) * min(MOST_BLOCKS, max(2, math.isqrt(rows))) // rows


def contributions(values: Array, units: Array | None, rows: int) -> Array:
    """Each resampled unit's contribution to the score. Their squares sum to the bootstrap variance.

    `values` is the `influence` of the stored ones among `rows` rows. A unit is a row, unless `units` numbers
    groups or blocks from 0. Unstored rows lower the variance only where rows are independent.
    """
    centred: Array = (values - values.mean()) / len(values)
    return centred * math.sqrt(len(values) / rows) if units is None else np.bincount(units, centred)


def interval(sample: Sample, design: Design) -> tuple[float, float] | None:
    """The 95% interval of a trial's score, widened to that of the seed that stands for it. None without repeats."""
    ends = _interval(sample, design)
    if ends and sample.contributions is not None and len(sample.scores) > 1:
        own = _interval(sample.only(sample.first), design) or ends
        return min(ends[0], own[0]), max(ends[1], own[1])
    return ends


def _interval(sample: Sample, design: Design) -> tuple[float, float] | None:
    parts = _noise_of_repeats(sample.scores, design)
    if sample.contributions is not None:
        parts += _noise_of_rows(sample.contributions.mean(axis=0))
    if not parts:
        return None
    mean, margin = sample.mean, Estimate(sample.mean, parts, _least_error(sample, design)).margin(ALPHA / 2)
    if design.metric in _ERRORS and mean > 0:
        # Rows that happen to lack the rare large errors show both a low mean and a small spread. So the interval is
        # symmetric in the logarithm, as far as a margin of the mean's own size.
        share = margin / mean
        return mean * math.exp(-share), mean * (math.exp(share) if share < 1 else math.e + share - 1)
    low, high = (0, 1) if design.metric in _SHARES else (-math.inf, 1 if design.metric == "r2" else math.inf)
    return max(low, mean - margin), min(high, mean + margin)


def gap(leader: Sample, other: Sample, design: Design) -> Estimate:
    """The leader's lead, paired on rows, seeds and folds. It has no parts where its noise cannot be known."""
    if design.folds > 1:
        parts = _noise_of_repeats(leader.scores - other.scores, design)
    elif not (rows := _paired_noise_of_rows(leader, other)):
        parts = []
    elif leader.seeds == other.seeds:
        parts = rows + _noise_of_repeats(leader.scores - other.scores, design)
    else:
        parts = rows + _noise_of_repeats(leader.scores, design) + _noise_of_repeats(other.scores, design)
    return Estimate(lead(leader.mean, other.mean, design.higher), parts, _least_error(leader, design))


def gaps(leader: Sample, rival: Sample, design: Design) -> tuple[Estimate, Estimate]:
    """The lead over a rival, and over its luckiest seed or fold.

    One disastrous run adds so much variance that the first shows nothing, however bad the rival's other runs are.
    """
    luckiest = rival.only(int(rival.scores.argmax() if design.higher else rival.scores.argmin()))
    paired = gap(leader, rival, design)
    if len(rival.scores) == 1:  # in a comparison of sweeps; one run says nothing of its seeds
        return replace(paired, parts=()), replace(paired, parts=())
    return paired, gap(leader, luckiest, design)


def significantly_worse(rivals: Sequence[tuple[Estimate, Estimate]]) -> list[bool]:
    """Which rivals the leader beats, given the `gaps` of each, allowing for their number and for its being picked.

    Any of m trials could have come first by luck, so each test is at ALPHA / m, as in subset selection. m counts the
    leader, the rival being tested, and the rivals that are not shown to be worse. The tests repeat until m settles.
    """
    failed = 0
    while True:
        tail = ALPHA / (failed + 2)
        worse = [paired.is_positive(tail) or luckiest.is_positive(tail * LUCKIEST) for paired, luckiest in rivals]
        if worse.count(False) <= failed:
            return worse
        failed = worse.count(False)


def beats(leader: Sample, baseline: Sample, design: Design, candidates: int = 1) -> bool:
    """Whether a model that was picked from `candidates` is better than a baseline by more than chance."""
    return gap(leader, baseline, design).is_positive(ALPHA / 2 / candidates)


def lead(score: float, other: float, higher: bool) -> float:
    """By how much `score` is the better one."""
    return score - other if higher else other - score


def _noise_of_repeats(scores: Array, design: Design) -> list[Part]:
    """The noise of a mean over seeds or, with Nadeau and Bengio's term for shared training rows, over folds."""
    if len(scores) < 2:
        return []
    overlap = design.overlap if design.folds > 1 else 0
    return [(float(scores.var(ddof=1)) * (1 / len(scores) + overlap), len(scores) - 1)]


def _noise_of_rows(contributions: Array) -> list[Part]:
    if (units := len(contributions)) < 2:
        return []
    return [(float(contributions @ contributions) * units / (units - 1), units - 1)]


def _paired_noise_of_rows(first: Sample, second: Sample) -> list[Part]:
    if first.contributions is None or second.contributions is None:
        return []
    return _noise_of_rows(first.contributions.mean(axis=0) - second.contributions.mean(axis=0))


def _least_error(sample: Sample, design: Design) -> float:
    """Repeats that agree exactly do not prove a score exact: no miss in n rows still allows a rate of 3 / n."""
    return 1.5 / design.rows if design.metric in _SHARES and design.rows else _FLOAT32 * abs(sample.mean)


@lru_cache(maxsize=256)
def _critical(freedom: int, tail: float) -> float:
    return -float(stdtrit(freedom, tail))
