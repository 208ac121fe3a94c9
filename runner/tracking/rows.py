"""Runs and trials as flat rows, named as in results.csv, and the choosing and ordering of such rows."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import fsum
from typing import Any

from runner.errors import InputError, unknown
from runner.ranking import Standing
from runner.trial import Run, Value

Row = dict[str, Value]

_OWN = {"run", "trial", "status", "architecture", "seed", "fold", "best_epoch", "seconds", "size", "runs", "current"}
_CONDITION = re.compile(r"\s*(.+?)\s*(<=|>=|!=|==|=|<|>|~)\s*(.+?)\s*")
_ORDERS: Mapping[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def of_runs(runs: Sequence[Run]) -> list[Row]:
    headings = _headings(runs)
    return [
        {
            "run": run.name,
            "trial": run.trial,
            "status": run.status,
            "architecture": run.architecture,
            **{heading: run.parameters.get(name) for name, heading in headings.items()},
            "seed": run.seed,
            "fold": run.fold,
            **run.metrics,
            "best_epoch": run.best_epoch,
            "seconds": run.seconds,
            "size": run.size,
        }
        for run in runs
    ]


def of_trials(standings: Sequence[Standing]) -> list[Row]:
    """Each metric is the mean over the trial's finished runs."""
    headings = _headings([run for entry in standings for run in entry.runs])
    return [
        {
            "trial": entry.trial,
            "status": entry.status,
            "architecture": entry.architecture,
            **{heading: entry.parameters.get(name) for name, heading in headings.items()},
            **_means(run for run in entry.runs if run.status == "done"),
            "runs": len(entry.runs),
            "seconds": fsum(run.seconds for run in entry.runs) / len(entry.runs),
            "size": entry.runs[0].size,
        }
        for entry in standings
    ]


def _headings(runs: Sequence[Run]) -> dict[str, str]:
    taken = _OWN.union(*(run.metrics for run in runs))
    names = dict.fromkeys(name for run in runs for name in run.parameters)
    return {name: f"parameters.{name}" if name in taken else name for name in names}


def _means(runs: Iterable[Run]) -> dict[str, float]:
    values: dict[str, list[float]] = {}
    for run in runs:
        for name, value in run.metrics.items():
            values.setdefault(name, []).append(value)
    return {name: fsum(each) / len(each) for name, each in values.items()}


def select(rows: Sequence[Row], where: Sequence[str], sort: str | None) -> list[int]:
    """The places of the rows that meet every condition, by rising `sort`, or falling if it starts with `-`."""
    if not rows:
        return []
    known = dict.fromkeys(name for row in rows for name in row)
    tests = [_test(condition, known) for condition in where]
    places = [place for place, row in enumerate(rows) if all(test(row) for test in tests)]
    if not sort:
        return places
    column = _column(sort.removeprefix("-"), known)
    values = {place: rows[place].get(column) for place in places}
    present = [place for place in places if values[place] is not None]
    present.sort(key=lambda place: (isinstance(values[place], str), values[place]), reverse=sort.startswith("-"))
    return present + [place for place in places if values[place] is None]


def mentioned(where: Sequence[str], sort: str | None) -> list[str]:
    """The columns that `select` goes by."""
    tested = [parts[1] for parts in map(_CONDITION.fullmatch, where) if parts]
    return [*tested, sort.removeprefix("-")] if sort else tested


def _column(name: str, known: Iterable[str]) -> str:
    if name not in known:
        raise InputError(unknown("column", name, known))
    return name


def _test(condition: str, known: Iterable[str]) -> Callable[[Row], bool]:
    parts = _CONDITION.fullmatch(condition)
    if not parts:
        raise InputError(f'--where {condition}: expected a condition in quotes, such as "learning_rate<0.01".')
    column, sign, text = _column(parts[1], known), parts[2], parts[3].strip("'\"")
    try:
        number = float(text)
    except ValueError:
        if sign in _ORDERS:
            raise InputError(f"--where {condition}: {sign} needs a number. Use =, != or ~ for text.") from None
        number = None

    def test(row: Row) -> bool:
        value = row.get(column)
        if sign in _ORDERS:
            return isinstance(value, int | float) and _ORDERS[sign](value, number)
        if sign == "~":
            return value is not None and text.casefold() in str(value).casefold()
        equal = value is not None and (value == number or str(value).casefold() == text.casefold())
        return equal != (sign == "!=")

    return test
