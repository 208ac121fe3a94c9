"""How a first sweep is sized to a table."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from runner.trial import DataFacts


@dataclass(frozen=True)
class Plan:
    width: int
    batch_size: int
    epochs: int


def plan_split(rows: int, given: Collection[str]) -> dict[str, float]:
    """The keys of `data` that split the rows, but for those that the user has `given`."""
    held: dict[str, float] = {"folds": min(5, rows)} if rows < 5000 else {"validation": 0.15}
    if "folds" in given or "validation" in given:
        held = {}
    return held | ({"test": 0.15} if rows >= 200 else {})


def plan_training(facts: DataFacts, folds: int) -> Plan:
    return Plan(64, 32, math.ceil(200))
