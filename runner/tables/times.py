"""Times of day and durations, from text to seconds."""

import numpy as np
import pandas as pd

from runner.arrays import Array
from runner.tables.date_spellings import standard_dates
from runner.tables.dates import DAY, parse_dates, write_date
from runner.tables.table import Cells

SECONDS = "seconds"  # the unit of a column of durations
# How a time of day starts. 08:00-10:00 is a band, and no time with a zone.
TIME = (
    r"(?i)^(?:(?:[上下]午|午[前後]|오[전후]) ?)?\d\d?(?::\d\d(?:$|[^-])|\.\d\d(?:\.\d\d$| uhr$)| ?[ap]\.?m\b|[時时시])"
)
_PART = r"\d+(?:\.\d+)? ?(?:(?i:days?|hours?|hrs?|minutes?|mins?|seconds?|secs?)|[dhms]|ms)"
DURATION = (
    r"^(?:-?(?:\d+ days?,? \+?)?\d+:[0-5]\d(?::[0-5]\d)?(?:\.\d+)?"
    rf"|\d+(?:h[0-5]\d|:[0-5]\d ?(?:h|hrs))|P\d+D|P(?:\d+D)?T(?:[\d.]+[HMS])+|{_PART}(?:,? ?(?:and )?{_PART})*)$"
)
CLOCK = ("hours", "hour sin", "hour cos")


def parse_times(texts: Cells) -> Array:
    """The seconds since midnight of each text, or NaN where it is no time of day."""
    values = parse_dates(standard_dates(("1970-01-01 " + texts).where(texts.str.match(TIME), "")), None)
    return np.where(texts.isin(["24:00", "24:00:00"]), DAY, values)


def parse_durations(texts: Cells) -> Array:
    """The seconds of each text, or NaN where it is no duration. Two numbers, as in 75:30, are minutes and seconds."""
    texts = texts.where(texts.str.match(DURATION)).str.replace(r"^(-?)(\d+:\d\d(?:\.\d+)?)$", r"\g<1>0:\2", regex=True)
    texts = texts.where(texts.str.startswith("P"), texts.str.lower().str.replace("and ", ""))
    texts = texts.str.replace(r":(\d\d) ?(?:h|hrs)$", r"h\1", regex=True).str.replace(r"(h\d\d)$", r"\1m", regex=True)
    texts = texts.str.replace(r"(hr|min|sec)s", r"\1", regex=True).str.replace(r"(\d) ?d($|[^a])", r"\1D\2", regex=True)
    return np.asarray(pd.to_timedelta(texts, errors="coerce").dt.total_seconds(), np.float64)


def write_time(value: float) -> str:
    return write_date(min(value, DAY - 1)).partition("T")[2] or "00:00:00"


def clock(values: Array) -> Array:
    """(rows, CLOCK): the hours since midnight, and their phase in the day."""
    seconds = values.astype(np.float64)
    return np.column_stack([seconds / 3600, np.sin(2 * np.pi * seconds / DAY), np.cos(2 * np.pi * seconds / DAY)])
