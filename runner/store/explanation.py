"""Stores the explanation of the model in best/, so that the report and the API need neither data nor model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from runner.importance import Importance
from runner.store.database import Store

PREDICTIONS = "predictions.csv"  # beside sweep.db


@dataclass(frozen=True)
class Effect:
    """The mean prediction when a column is set to each of some values in every row."""

    column: str
    kind: str
    values: Sequence[float | str]  # numbers, or the names of levels and dates
    predicted: Mapping[str, Sequence[float]]  # by target or, as a probability, by class


@dataclass(frozen=True)
class WorstRow:
    file: str
    line: int
    role: str  # validation or test
    target: str
    actual: float | str
    predicted: float | str
    probability: float | None  # that the model gave the actual class


@dataclass(frozen=True)
class ClassCurves:
    """Of one class against the rest, on the validation rows."""

    name: str
    thresholds: Sequence[float]
    precision: Sequence[float]
    recall: Sequence[float]
    calibration: Sequence[Sequence[float]]  # for each bin: mean probability, share of the class, rows


@dataclass(frozen=True)
class Explanation:
    run: str
    key: str  # a hash of what it was computed from
    metric: str  # the error that `importance` is a rise of
    rows: int = 0  # that were shuffled
    importance: Sequence[Importance] = field(default_factory=list)
    effects: Sequence[Effect] = field(default_factory=list)
    worst: Sequence[WorstRow] = field(default_factory=list)
    classes: ClassCurves | None = None
    note: str = ""  # why a part is missing

    def save(self, store: Store) -> None:
        store.put_document("explanation", "", self)

    @classmethod
    def load(cls, store: Store) -> Self | None:
        """None unless it is of the model that best/ holds now."""
        fields, best = store.document("explanation"), store.facts().best
        if not fields or not best or fields["run"] != best.run:
            return None
        kinds = {"importance": Importance, "effects": Effect, "worst": WorstRow}
        lists = {name: [kind(**each) for each in fields[name]] for name, kind in kinds.items()}
        return cls(**fields | lists | {"classes": fields["classes"] and ClassCurves(**fields["classes"])})
