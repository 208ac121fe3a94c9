"""The target columns, and the task that follows from them."""

import re
from collections.abc import Sequence

import numpy as np

from runner.data.variables import ColumnReader, Variable
from runner.dataset import Array, Task
from runner.errors import InputError

MAX_CLASSES = 1000
TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|totale|sum|summe|gesamt|итого|合計|合计)\b.*")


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
        targets = [_single(readers[0], categorical or task == "classification")]
    kept = np.flatnonzero(~np.any([target.gaps for target in targets], axis=0))
    if not len(kept):
        message = f"{readers[0].table.source}: no row has a value for {' and '.join(map(repr, names))}."
        raise InputError(message, ("data", "target"))
    _refuse_totals(readers[0], targets[0])
    if targets[0].kind != "category":
        return Task("regression", names), targets, kept
    _check_classes(readers[0].table.source, targets[0], len(kept))
    return Task("classification", names, targets[0].levels), targets, kept


def _single(reader: ColumnReader, classes: bool) -> Variable:
    kind = reader.kind()
    if kind == "date" and not classes:
        message = f"{reader.name!r} holds dates. Predict a number, such as the days from a start."
        raise InputError(message, ("data", "target"))
    if kind == "number" and not classes:
        numbers = reader.read("number")
        if len(np.unique(numbers.values[~numbers.gaps])) != 2:
            return numbers
    return reader.read("category")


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


def _refuse_totals(reader: ColumnReader, target: Variable) -> None:
    """A spreadsheet's last row of sums would train as one enormous example."""
    table = reader.table
    if table.lines is None or table.rows < 4:
        return
    sums = [_ends_in_sum(cells.to_numpy()) for cells in table.cells if cells.dtype.kind == "f"]
    last = [str(cells.iloc[-1]).strip() for cells in table.cells]
    marked = any(TOTAL.fullmatch(text) for text in last) or "" in last or "nan" in last
    in_target = target.kind == "number" and _ends_in_sum(target.values)
    if (in_target and marked) or (len(sums) > 1 and all(sums) and not target.gaps[-1]):
        raise table.error(table.rows - 1, "this row holds the totals of the rows above it. Remove it.")


def _ends_in_sum(values: Array) -> bool:
    above = np.nan_to_num(values[:-1], posinf=0, neginf=0)
    return bool(values[-1] > above.max() and np.isclose(above.sum(), values[-1], rtol=1e-4, atol=0))
