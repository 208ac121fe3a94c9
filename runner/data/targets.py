"""Reads the target columns and infers the task."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from runner.arrays import Array
from runner.data.levels import merge_letter_case
from runner.errors import InputError, Key
from runner.folds import Task
from runner.tables.numbers import write_number
from runner.tables.table import Table
from runner.tables.variables import BOOLEANS, ColumnReader, Variable

MAX_CLASSES = 1000
NUMBER = re.compile(r"[-+]?[0-9.]+")
SUMMARY = re.compile(r"(?i)(grand |sub)?(totals?|totale|sum|summe|gesamt|итого|合計|合计|average|mean)\b.*")


def read_targets(
    readers: Sequence[ColumnReader], task: str | None, categorical: bool
) -> tuple[Task, list[Variable], Array]:
    """The task, its targets as numbers or categories, and the rows that have them all."""
    names = tuple(reader.name for reader in readers)
    if task == "classification" and len(readers) > 1:
        message = "classification takes one target column, of labels. For columns of 0 and 1, use regression."
        raise InputError(message, ("data", "task"))
    if task == "regression" or len(readers) > 1:
        targets = [reader.read("boolean" if reader.kind() == "boolean" else "number") for reader in readers]
    else:
        targets = [_read_single_target(readers[0], categorical, categorical or task == "classification")]
    kept = rows_with_targets(readers[0].table, targets, ("data", "target"))
    _refuse_totals(readers[0].table, targets[0])
    if targets[0].kind != "category":
        return Task("regression", names), targets, kept
    _check_classes(readers[0].table.source, targets[0], len(kept))
    return Task("classification", names, targets[0].levels), targets, kept


def rows_with_targets(table: Table, targets: Sequence[Variable], key: Key) -> Array:
    kept = np.flatnonzero(~np.any([target.is_missing for target in targets], axis=0))
    if not len(kept):
        names = " and ".join(repr(target.name) for target in targets)
        raise InputError(f"{table.source}: no row has a value for {names}.", key)
    return kept


def with_rare_class_last(task: Task, targets: list[Variable]) -> tuple[Task, list[Variable]]:
    """The second of two classes is the positive one. Numbers, yes and true say which that is; other words do not."""
    target = targets[0]
    if len(task.classes) != 2 or all(name.lower() in BOOLEANS or NUMBER.fullmatch(name) for name in task.classes):
        return task, targets
    if (target.values == 1).sum() <= (target.values == 0).sum():
        return task, targets
    swapped = replace(target, values=np.array([1, 0, -1])[target.values], levels=task.classes[::-1])
    return replace(task, classes=swapped.levels), [swapped]


def _read_single_target(reader: ColumnReader, categorical: bool, classes: bool) -> Variable:
    kind = reader.kind()
    if kind == "time" or (kind == "date" and reader.cells.dtype.kind == "f"):
        kind = "category" if classes and kind == "time" else "number"
    if kind == "date" and not classes:
        message = f"{reader.name!r} holds dates. Predict a number, such as the days from a start."
        raise InputError(message, ("data", "target"))
    if kind != "number" or categorical:
        labels = reader.read("category")
        _check_missing_words(reader, labels)
        return labels if categorical else merge_letter_case(labels)
    numbers = reader.read("number")
    distinct = np.unique(numbers.values[~numbers.is_missing])
    if len(distinct) != 2 and not classes:
        return numbers
    codes = np.where(numbers.is_missing, -1, np.searchsorted(distinct, numbers.values))
    return Variable(reader.name, "category", codes, tuple(write_number(float(str(value))) for value in distinct))


def _check_missing_words(reader: ColumnReader, labels: Variable) -> None:
    """NA may be a class, such as North America. Beside EU and AS that is so likely that the user has to say."""
    if not (words := reader.words_taken_as_missing()) or all(level.lower() in BOOLEANS for level in labels.levels):
        return
    codes = [level for level in labels.levels if re.fullmatch("[A-Z]{2}", level)]
    if "NA" in words and len(codes) * 2 >= len(labels.levels):
        raise InputError(
            f"{reader.table.source}: {reader.name!r} holds 'NA' beside codes such as {codes[0]!r}. If it is a class, "
            "set `data.not_missing: [NA]`. If it marks a missing value, set `data.missing: [NA]`.",
            ("data", "not_missing"),
        )
    remedy = "If it is a class, add it to data.not_missing."
    reader.table.notes.append(f"{words[0]!r} in {reader.name!r} counts as a missing value. {remedy}")


def _check_classes(source: str, target: Variable, rows: int) -> None:
    count = len(target.levels)
    if count == 1:
        message = f"{source}: {target.name!r} is {target.levels[0]!r} in every row, so there is nothing to learn."
        raise InputError(message, ("data", "target"))
    if count > min(MAX_CLASSES, max(20, rows / 2)):
        raise InputError(
            f"{source}: {target.name!r} has {count:,} different values in {rows:,} rows, too many for classes "
            f"(at most half the rows, and {MAX_CLASSES:,}). For a quantity, set `data.task: regression`.",
            ("data", "task"),
        )


def _refuse_totals(table: Table, target: Variable) -> None:
    """A spreadsheet's last row of sums would train as one enormous example."""
    if table.lines is None or table.rows < 4 or target.is_missing[-1]:
        return
    last = [str(cells.iloc[-1]).strip() for cells in table.cells]
    sums = [_ends_in_sum(cells.to_numpy()) for cells in table.cells if cells.dtype.kind == "f"]
    found = len(sums) > 1 and all(sums)
    if target.kind == "number" and not target.is_missing[:-1].all():
        above, end = target.values[:-1], target.values[-1]
        labelled = any(SUMMARY.fullmatch(text) for text in last)
        found |= labelled and bool(np.isclose([np.nansum(above), np.nanmean(above)], end, rtol=1e-3).any())
        found |= ("" in last or "nan" in last) and _ends_in_sum(target.values)
    if found:
        raise table.error(table.rows - 1, "this row sums up the rows above it. Remove it.")


def _ends_in_sum(values: Array) -> bool:
    above = np.nan_to_num(values[:-1], posinf=0, neginf=0)
    return bool(values[-1] > above.max() and np.isclose(above.sum(), values[-1], rtol=1e-4, atol=0))
