"""Choosing and ordering flat rows: `--where` and `--sort`."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from runner.errors import InputError, unknown
from runner.report.rows import Row

_CONDITION = re.compile(r"\s*(.+?)\s*(<=|>=|!=|==|=|<|>|~)\s*(.+?)\s*")
_ORDERS: Mapping[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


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
    present.sort(key=lambda place: _order(values[place]), reverse=sort.startswith("-"))
    return present + [place for place in places if values[place] is None]


def _order(value: object) -> tuple[bool, float | str]:
    """Numbers come first. Anything else, such as a sweep's `statuses`, is ordered as text."""
    return (False, value) if isinstance(value, int | float) else (True, str(value))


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
