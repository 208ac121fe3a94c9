"""Notes and warnings about a table. They are cheap, so they are never read from the store."""

from collections.abc import Iterator

import numpy as np

from runner import wording
from runner.arrays import Array
from runner.config.data import DataSettings
from runner.data.columns import ID_NAME
from runner.data.roles import Selection
from runner.data.splits import Strategy
from runner.folds import Task
from runner.tables.variables import Variable

MOST_LABELS = 30
NO_VALIDATION = "There are no validation rows, so trials are ranked on the training rows."


def table_notes(data: Selection, training_rows: int, strategy: Strategy, settings: DataSettings) -> Iterator[str]:
    yield from data.notes
    if dropped := data.dropped:
        yield f"Dropped {wording.count(dropped, 'row')} with no value for {' or '.join(map(repr, data.task.targets))}."
    if strategy.notable:
        yield strategy.reason
    if not settings.task:
        yield from _labels_note(data.task, data.y)
    if not settings.folds and not settings.validation:
        yield NO_VALIDATION
    elif data.task.classes and (settings.folds or settings.validation_share):
        sizes, least = np.bincount(data.y[:, 0].astype(int)), settings.folds or round(1 / settings.validation_share)
        if rare := [f"{name!r} ({size})" for name, size in zip(data.task.classes, sizes, strict=True) if size < least]:
            yield f"Some classes have too few rows to be in every part of the split: {wording.some(rare)}."
    if data.task.classes and strategy.kind == "ordered":
        y = data.y if strategy.times is None else data.y[np.argsort(strategy.times, kind="stable")]
        seen = set(np.unique(y[:training_rows]))
        if late := [repr(name) for number, name in enumerate(data.task.classes) if number not in seen]:
            yield f"With an ordered split, the first training rows lack the classes {wording.some(late)}."
    for feature in (feature for feature in data.features if feature.name in data.code_only):
        yield f"{feature.name!r} has {len(feature.levels):,} levels, so networks without TableEmbedding do not get it."
    yield from _letter_case_note(data.task.targets[0], data.task.classes)
    if same := [repr(f.name) for f in data.features if f.kind not in ("category", "array") and _is_constant(f)]:
        yield f"Features with one value have no effect on predictions: {wording.some(same)}."
    for feature in data.features:
        yield from _letter_case_note(feature.name, feature.levels)
        yield from _feature_notes(feature, settings)


def _labels_note(task: Task, y: Array) -> Iterator[str]:
    """A note if the target of a regression may be class labels, such as the digits 0 to 9."""
    if task.classes or task.targets[1:] or len(np.unique(y[:1000])) > MOST_LABELS or (y % 1).any():
        return
    if (count := len(np.unique(y))) <= min(MOST_LABELS, len(y) / 3):
        yield (
            f"{task.targets[0]!r} has only {count} values, all whole numbers, and is predicted as a quantity "
            "(regression). If they are labels of classes, set data.task to classification."
        )


def _letter_case_note(name: str, levels: tuple[str, ...]) -> Iterator[str]:
    seen: dict[str, str] = {}
    for level in levels:
        if (other := seen.setdefault(level.casefold(), level)) != level:
            yield f"{name!r} has levels that differ only in letter case and are kept apart: {other!r} and {level!r}."
            return


def _feature_notes(feature: Variable, settings: DataSettings) -> Iterator[str]:
    if ID_NAME.fullmatch(feature.name) and not settings.group and not settings.features:
        yield f"{feature.name!r} is a feature, though named like an identifier. It may belong in data.group."
    if (
        feature.kind == "date"
        and settings.split == "ordered"
        and (np.diff(feature.values[~feature.is_missing]) < 0).any()
    ):
        yield f"The rows are not in order of {feature.name!r}: the split keeps back the last rows, not the latest."


def _is_constant(feature: Variable) -> bool:
    return bool(np.fmin.reduce(feature.values) == np.fmax.reduce(feature.values))
