"""Detects time series, which must be split by time. The order of the rows makes no difference.

A date alone does not make one: people have birth dates, and their income may follow their age.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from runner.arrays import Array, spread
from runner.tables.variables import Variable

MIN_ROWS = 12
MIN_DATES = 4
MOST_MISSING = 0.1  # as a share of the rows
CLEAR = 4.0  # standard errors
TREND_DEGREE = 5
TIME_NAME = re.compile(r"(?i)(date|time|day|week|month|quarter|period|stamp|datum|fecha|ds|dt|ts|[ _.-])+")
PERSONAL_NAME = re.compile(r"(?i)birth|born|(?<![a-z])dob(?![a-z])|sign(ed)?.?up|join|regist|enrol|hire|since")
STAMP_NAME = re.compile(r"(?i)(.*[ _.-])?(date|date.?time|time.?stamp|unix.*|epoch.?time|created.?at)|time|ts|ds|dt")
YEAR_NAME = re.compile(r"(?i)year|yr|jahr|año|ano|anno|année")
# What numbers stand for the years 1980 to 2060: Unix seconds, milliseconds, microseconds and nanoseconds.
UNIX_RANGES = [(3e8 * 1000**power, 3e9 * 1000**power) for power in range(4)]
SERIAL_RANGE = (10_000, 60_000)  # a spreadsheet's days, for the years 1927 to 2064
YEAR_RANGE = (1500, 2100)


@dataclass(frozen=True)
class Series:
    times: Array  # in the unit of the column; -inf where the date is missing, so that those rows train
    reason: str


def holds_numeric_dates(variable: Variable) -> bool:
    """Whether a column of numbers holds dates, by its name and range: Unix times, a spreadsheet's days, or years.

    Under a name such as `year`, years count only if each has equally many rows, as in yearly figures. A car's year
    of make has not.
    """
    stamps, years = STAMP_NAME.fullmatch(variable.name), YEAR_NAME.fullmatch(variable.name)
    if variable.kind != "number" or variable.unit or not (stamps or years) or variable.is_missing.all():
        return False
    values = variable.values[~variable.is_missing]
    if years:
        ranges = [YEAR_RANGE] if not np.ptp(np.unique(values, return_counts=True)[1]) else []
    else:  # a `time` of 20,000 is more likely a duration
        ranges = [*UNIX_RANGES, SERIAL_RANGE, YEAR_RANGE] if variable.name.lower() != "time" else UNIX_RANGES
    return any(low <= values.min() and values.max() <= high for low, high in ranges)


def find_series(dates: Sequence[Variable], y: Array, classes: bool) -> Series | None:
    """The column that makes the table a series, if any. One with a row for each step of time goes first."""
    if not dates or len(y) < MIN_ROWS:
        return None
    signals = _signals(y, classes)
    found = [(judged, date) for date in dates if (judged := _series_reason(date, signals))]
    if not found:
        return None
    (_, reason), date = min(found, key=lambda each: each[0][0])
    return Series(np.where(date.is_missing, -np.inf, date.values), reason)


def _series_reason(date: Variable, signals: Sequence[Array]) -> tuple[int, str] | None:
    """How strongly the column suggests a time series (0 is strongest), and the reason in words."""
    dated = ~date.is_missing
    times, codes, counts = np.unique(date.values[dated], return_inverse=True, return_counts=True)
    if len(times) < MIN_DATES or dated.mean() < 1 - MOST_MISSING:
        return None
    steps, usual = np.diff(times), np.median(counts)
    # Months differ in length, and working days skip the weekend.
    regular = np.isclose(steps, np.median(steps), rtol=0.11, atol=0).mean() >= 0.7 and (counts == usual).mean() >= 0.8
    sums = [np.bincount(codes, signal[dated] - signal[dated].mean()) for signal in signals]
    personal = PERSONAL_NAME.search(date.name)
    if regular and usual == 1 and (not personal or any(_depends_on_time(each, counts) for each in sums)):
        return 0, f"{date.name!r} has one row for each step of time"
    if personal:
        return None
    if (regular or TIME_NAME.fullmatch(date.name)) and any(_depends_on_time(each, counts) for each in sums):
        return 1, f"the target moves with {date.name!r}"
    if any(_is_autocorrelated(each, counts) for each in sums):
        return 2, f"rows that are close in {date.name!r} have similar targets"
    return None


def _signals(y: Array, classes: bool) -> list[Array]:
    """The first targets as ranks, or the commonest classes as 0 and 1. Each has a standard deviation of 1."""
    if classes:
        columns = [y[:, 0] == label for label in np.argsort(-np.bincount(y[:, 0].astype(int)))[:3]]
    else:
        columns = [np.searchsorted(np.sort(values[spread(len(y), 1000)]), values) for values in y.T[:3]]
    return [values / values.std() for values in columns if values.std()]


def _depends_on_time(sums: Array, counts: Array) -> bool:
    """Whether the target changes with time in any way. `sums` has its centred total for each date."""
    means, dates = sums / counts, len(sums)
    if np.ptp(means) < 1e-9:
        return False
    trend = np.corrcoef(np.arange(dates), means)[0, 1] ** 2
    if dates > 5 and trend * (dates - 2) > (CLEAR + 20 / dates) ** 2 * (1 - trend):
        return True
    if dates <= 50 and counts.mean() >= 5:  # too few dates to compare neighbours, but enough rows to compare dates
        freedom = dates - 1
        if (sums * means).sum() > freedom + CLEAR * (np.sqrt(2 * freedom) + 2):
            return True
    return any(_neighbours_agree(total / np.sqrt(size)) for total, size in _periods(sums, counts))


def _is_autocorrelated(sums: Array, counts: Array) -> bool:
    """Whether neighbours in time are alike beyond a smooth trend, such as age alone would give."""
    for total, size in _periods(sums, counts):
        weights, place = np.sqrt(size), 2 * (np.cumsum(size) - size / 2) / size.sum() - 1
        basis = np.polynomial.legendre.legvander(place, TREND_DEGREE) * weights[:, None]
        rest = total / weights - basis @ np.linalg.lstsq(basis, total / weights)[0]
        if _neighbours_agree(rest, least=0.3):
            return True
    return False


def _periods(sums: Array, counts: Array) -> Iterator[tuple[Array, Array]]:
    """The totals and row counts of ever longer runs of dates, since a slow change hides in the noise of short ones."""
    width = -(-len(sums) // 20_000)
    while len(sums) > width * CLEAR**2:
        starts = np.arange(0, len(sums), width)
        yield np.add.reduceat(sums, starts), np.add.reduceat(counts, starts)
        width *= 3


def _neighbours_agree(values: Array, least: float = 0.0) -> bool:
    """Whether the lag-1 autocorrelation is beyond chance, and at least `least`."""
    products = values[1:] * values[:-1]
    # The error comes from the products themselves, or two rows of a rare class side by side would be enough.
    error = max(np.sqrt(products @ products) / 1.5, values @ values / np.sqrt(len(values)), 1e-9)
    return bool(products.sum() > max(CLEAR * error, least * (values @ values)))
