"""Tells from a column's distinct texts whether it holds dates, times of day, numbers or categories.

A column gets the kind of most of its values, so that a stray word among numbers is an error and not a level.
"""

import re
from typing import Literal

import numpy as np
import pandas as pd

from runner.arrays import Array
from runner.tables.date_spellings import MONTH_AND_TWO_DIGITS, is_date, standard_dates
from runner.tables.dates import DATE, parse_dates
from runner.tables.numbers import (
    FEW_VALUES,
    QUANTITY,
    STARTS_AS_NUMBER,
    have_decimals,
    parse_numbers,
    sample_texts,
    shared_unit,
    units_among,
)
from runner.tables.table import Cells
from runner.tables.times import DURATION, TIME, parse_times

MOST_STRAYS = 10  # distinct values of another kind that still count as mistakes
MOST_UNITS = 4  # digits with more endings than these are codes
# Such as <5, over 60, 4+ and 18-25.
BAND = re.compile(
    r"(?i)(?:[<>≤≥]=?|less than|more than|under|over|up to|above|below) ?\D?\d.*|more"
    r"|\D?[\d.,]+ ?(?:\+|plus|(?:or |and |& )?(?:more|less|over|under|above|older|up)|(?:-|–|to) ?\D?\d[\d.,]*)\D{0,12}"
)
# Such as V57, 14A and 1659-RGFSU.
CODE = re.compile(r"[A-Za-z]+[-_]?\d[-\w.]*|\d+(?:[A-Z]|[xX]+|st|nd|rd|th|[A-Za-z]*[-_][-\w]+|[A-Za-z]+\d\w*)")
ZIP_PLUS_FOUR = re.compile(r"\d{5}-\d{4}")


def text_kind(texts: Cells, counts: Array, decimal: str | None) -> Literal["date", "time", "number", "category"]:
    """The kind of a column with these distinct texts, each in `counts` rows. Durations are numbers."""
    sample = sample_texts(texts)
    if not any(re.search(r"\d", text) for text in sample):
        return "category"
    if _are_times(texts, sample):
        return "time"
    if _are_dates(texts, counts, sample):
        return "date"
    return "number" if are_durations(texts) or _are_numbers(texts, counts, decimal) else "category"


def _half_match(pattern: str, sample: list[str]) -> bool:
    """Whether at least half the sample matches. This spares most columns a pass over all their texts."""
    return sum(bool(re.match(pattern, text)) for text in sample) * 2 >= len(sample) > 0


def _are_times(texts: Cells, sample: list[str]) -> bool:
    if not _half_match(TIME, sample):
        return False
    fits = ~np.isnan(parse_times(texts))
    if _half_match(DATE, sample):  # 18.01.05 is a date, unless many of the others cannot be
        dates = texts.where(texts.str.match(DATE), "")
        if any(np.isnan(parse_dates(dates, dayfirst)).mean() < 0.2 for dayfirst in (True, False)):
            return False
    return _nearly_all(fits) and not texts[~fits].str.match(DURATION).any()


def _are_dates(texts: Cells, counts: Array, sample: list[str]) -> bool:
    if _are_seasons(sample):
        return False
    if any(re.match(DATE, text) for text in sample) and _mostly(texts.str.match(DATE).to_numpy(bool), counts):
        return True
    if _half_match(r"\d+\.\d+$", sample) and not any(text.startswith("0") for text in sample):
        return False  # 10.2023 is a month only beside one such as 09.2023, which is not how numbers are written
    if sum(map(is_date, sample[:20])) * 2 < len(sample[:20]):
        return False
    short = [match for text in sample if (match := re.match(MONTH_AND_TWO_DIGITS, text.lower()))]
    if short and (len({match[1] for match in short}) == 1 or max(match[2] for match in short) in ("29", "30", "31")):
        return False  # Jan-05 to Jan-31 are days of an unknown year
    if texts.str.isdecimal().all():
        return are_compact_dates(texts.to_numpy(object).astype(float))
    return _nearly_all((standard_dates(texts) != "").to_numpy(bool))


def _are_seasons(texts: list[str]) -> bool:
    """Whether the texts are pairs of years such as 2009-10 and 2010-11, which look like months."""
    years = (re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", text) for text in texts)
    return len(texts) > 1 and all(match and (int(match[1]) + 1) % 100 == int(match[2]) for match in years)


def are_compact_dates(values: Array) -> bool:
    """Whether numbers such as 202401, 20240131 or 202401311830 are all dates.

    Running numbers are not, since they never skip to the next month. Nor are years with a quarter, as in 202404.
    """
    first = np.fmax.reduce(values[:100], initial=0)
    digits = len(f"{first:.0f}")
    if digits not in (6, 8, 10, 12, 14) or not 1900 <= first / 10 ** (digits - 4) < 2100:
        return False
    distinct = np.unique(values[~np.isnan(values)])
    months = distinct // 10 ** (digits - 6)
    if (distinct % 1).any() or len(distinct) < 5 or months[0] < 190001 or months[-1] > 209912:
        return False
    if months[0] == months[-1] or (digits == 6 and (months[0] // 100 == months[-1] // 100 or max(months % 100) < 5)):
        return False
    texts = pd.Series(distinct.astype(int)).astype("str") + "01000000"[digits - 6 :]
    stamps = pd.to_datetime(texts.str[:8] + "T" + texts.str[8:], format="ISO8601", errors="coerce")
    return bool(stamps.notna().all())


def are_durations(texts: Cells) -> bool:
    """Whether the texts are durations. Numbers that all have the same unit of time are not: they keep that unit."""
    sample = sample_texts(texts)
    if not _half_match(DURATION, sample) or not _nearly_all(texts.str.match(DURATION).to_numpy(bool)):
        return False
    durations = texts[texts.str.match(DURATION)]
    return not durations.str.fullmatch(QUANTITY).all() or len(units_among(durations)) > 1


def _are_numbers(texts: Cells, counts: Array, decimal: str | None) -> bool:
    """Whether the texts are numbers, but for mistakes. They are not where the others are bands, labels or codes."""
    sample = sample_texts(texts)
    if not any(map(STARTS_AS_NUMBER.match, sample)):
        return False
    numbers = ~np.isnan(parse_numbers(texts, decimal, shared_unit(texts)))
    if numbers.all():
        return True
    odd = sample_texts(texts[~numbers])
    if _has_few_levels(sample, counts) and _are_levels(sample, odd, counts[~numbers]):
        return False
    if all(map(ZIP_PLUS_FOUR.fullmatch, odd)):
        return False
    if len(odd) > MOST_STRAYS and sum(bool(CODE.fullmatch(text)) for text in odd) * 2 > len(odd):
        return False
    if (len(texts) > FEW_VALUES or have_decimals(sample)) and len(units_among(odd)) <= MOST_UNITS:
        numbers |= texts.str.fullmatch(QUANTITY).to_numpy(bool)  # 1.5kg and 300g are numbers to be fixed
    return _mostly(numbers, counts)


def _has_few_levels(sample: list[str], counts: Array) -> bool:
    repeated = counts.sum() >= 5 * len(counts)
    if any(have_decimals([text]) for text in sample):
        return bool(repeated and len(counts) <= 30)
    return bool(len(counts) <= (100 if repeated else FEW_VALUES))


def _are_levels(sample: list[str], odd: list[str], odd_counts: Array) -> bool:
    """Whether the texts that are no numbers are meant so: 4+ beside 3, 4 Bedroom beside 3 BHK, J and Q beside 10."""
    named = [text for text in sample if units_among([text])]
    has_names = len(named) * 2 > len(sample)
    if all(BAND.fullmatch(text) or (has_names and text in named) for text in odd):
        return True
    words = not any(re.fullmatch(r"[-+\d.,]+", text) for text in odd)
    return bool(words and (has_names or len(odd) > 1) and len(sample) <= FEW_VALUES and odd_counts.min() > 1)


def _mostly(fits: Array, counts: Array) -> bool:
    """Whether the distinct values that do not fit are strays, and not a sign of codes such as ticket numbers."""
    strays, share = int((~fits).sum()), counts[fits].sum() / counts.sum()
    if strays <= MOST_STRAYS:
        return bool(share > 0.5 or fits.sum() >= max(4, 3 * strays))
    return bool(share >= 0.9)


def _nearly_all(fits: Array) -> bool:
    """A stricter test than `_mostly`, for spellings that levels may have by chance, such as 16:10 or 2010/11."""
    return bool(fits.all() or (len(fits) > FEW_VALUES and fits.mean() >= 0.9))
