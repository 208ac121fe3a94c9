"""Sizes a first sweep to a table: long enough to converge, and short enough to wait for."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from runner.records import DataFacts

_FOLDS = {8_000: 8, 100_000: 5}  # up to so many rows. Beyond them, one split has rows to spare
_MOST_VALUES = 180  # that TableEmbedding gives a row. A wider table gets fewer epochs, so as to take no longer
_FINISHING = 15  # seconds of a budget that are left for starting, and for writing the ensemble and the report


@dataclass(frozen=True)
class Length:
    """How long one architecture of the template trains."""

    rows: int  # over all epochs of a run
    most_epochs: int
    fewest_epochs: int = 10


_LENGTHS = {
    "linear": Length(100_000, 400, 3),  # inputs that are nearly alike take many steps to tell apart
    "short": Length(100_000, 15, 3),
    "smooth": Length(250_000, 100),
    "decayed": Length(300_000, 60),
    "slow": Length(300_000, 100),
    "long": Length(800_000, 400),
}
# The log loss of a long training only grows.
_FOR_CLASSES = {"linear": Length(100_000, 100, 3), "long": Length(300_000, 80)}


@dataclass(frozen=True)
class Plan:
    seeds: int
    batch_size: int
    epochs: Mapping[str, int]  # by architecture

    @property
    def patience(self) -> int:
        """Long, since a score may stand still until the learning rate has fallen. It ends only runs that overfit."""
        return max(40, max(self.epochs.values()) // 3)


def plan_split(rows: int, ordered: bool, given: Collection[str]) -> dict[str, float]:
    """The keys of `data` that split the rows, unless the user has `given` them. No row is spent on a test set."""
    if "folds" in given or "validation" in given:
        return {}
    if ordered:  # of folds that chain forward, only the last one's model would be used
        return {"validation": 0.15}
    return next(({"folds": min(folds, rows)} for most, folds in _FOLDS.items() if rows <= most), {"validation": 0.05})


def plan_training(facts: DataFacts, split: Mapping[str, Any]) -> Plan:
    folds = split.get("folds") or 1
    rows = facts.rows * (1 - split.get("test", 0)) * (1 - 1 / folds if folds > 1 else 1 - split["validation"])
    seeds = (
        3 if folds == 1 and facts.rows <= max(_FOLDS) else 1
    )  # in place of the folds, so as to average over something
    largest = 256 if rows < 50_000 else 512 if rows < 300_000 else 1024
    batch_size = min(largest, max(32 if rows < 300 else 64, 2 ** round(math.log2(max(1, rows / 24)))))
    values = len(facts.inputs) + 4 * sum(kind == "number" for kind in facts.features.values())
    share = min(1, _MOST_VALUES / max(1, values)) * (3 if folds == seeds == 1 else 1)  # of `Length.rows`
    lengths = _LENGTHS | (_FOR_CLASSES if facts.classes else {})

    def epochs(length: Length) -> int:
        fewest = max(1, length.fewest_epochs * min(1, 2 * _MOST_VALUES / max(1, values), 2_000_000 / rows))
        most = length.most_epochs * max(1, 4 * batch_size / rows)  # a tiny table has few steps an epoch
        return int(float(f"{min(most, max(fewest, share * length.rows / rows)):.2g}"))

    return Plan(seeds, batch_size, {name: epochs(length) for name, length in lengths.items()})


def time_limit(budget: float) -> int:
    """The seconds after which a search with this budget starts no more trials."""
    return round(max(budget / 2, 0.9 * budget - _FINISHING))
