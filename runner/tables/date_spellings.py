"""Rewrites dates of other languages, scripts and orders in a form that `dates.py` parses."""

import re
import unicodedata
from datetime import date
from functools import cache

import pandas as pd

from runner.tables.dates import DATE, MONTHS
from runner.tables.numbers import ascii_digits
from runner.tables.table import Cells

# No two of these use one word for different months, as Croatian and Polish would.
LANGUAGES = "ar bg ca cs da de el es fi fr he hi hu id it nb nl pl pt ro ru sk sv tr uk"

_YEAR, _MONTH, _HOUR = r"((?:19|20)\d\d)", "(0?[1-9]|1[0-2])", r"([01]\d|2[0-3])"
# Each rule is a pattern and its replacement. They apply in order, to text in lower case.
_TIME_RULES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"( \d\d?)(?:h|\.(?=\d\d uhr$))(\d\d)\b", r"\1:\2"),  # 18h30, 18.30 Uhr
        (r"(:\d\d) ?(?:uhr|h|hrs)$", r"\1"),  # 18:30 Uhr
        (  # 20240131T1830, 2024:01:31 18:30:00, 2024-01-31_18-30-00
            rf"^(\d{{4}})[-:]?(\d\d)[-:]?(\d\d)[t _-]?{_HOUR}[-_:h]?([0-5]\d)(?:[-_:]?([0-5]\d)(\.\d+)?)?z?$",
            lambda m: f"{m[1]}-{m[2]}-{m[3]} {m[4]}:{m[5]}:{m[6] or '00'}{m[7] or ''}",
        ),
        (rf"^(\d{{4}}-\d\d-\d\d[t ]|\d{{8}}){_HOUR}$", r"\1 \2:00"),  # 2024-01-31 18
        (r"^(\d\d?:[\d:]+(?: ?[ap]m)?),? (.*\d{4}.*)$", r"\2 \1"),  # 18:30 31/01/2024
        (r"([ t]\d\d?)\.(\d\d)\.(\d\d)(?=(?:\.\d+)?(?: [ap]m)?$)", r"\1:\2:\3"),  # 18.30.00
        (r"(\d\d?)[時时시] ?(\d\d?)[分분](?: ?(\d\d?)[秒초])?", lambda m: f" {m[1]}:{m[2]:0>2}:{m[3] or 0:0>2}"),
        (r"(?:上午|午前|오전) *([\d:]+)", r" \1 am"),
        (r"(?:下午|午後|오후) *([\d:]+)", r" \1 pm"),
        (r"( \d\d?)(:[\d:.]+)? ?([ap])\.? ?m\b\.?", lambda m: f"{m[1]}{m[2] or ':00'} {m[3]}m"),  # 6p.m.
    )
]
_CLOCK = re.compile(
    r"(?:[ ,]*(?: at | - | )|(?<=\d)[t:](?=\d\d:\d\d:)|(?<=\d)t ?)"  # what separates it from the day
    r"(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: [ap]m)?)"
    r"(?: ?(?:z|utc|gmt|[a-z]{1,3}[sde]t)\b)?(?: ?[-+]\d\d(?::?\d\d)?\b)?"  # a zone, which is ignored
    r"(?: utc| \(.*\)|[ \[][a-z]+/[a-z_/]+\]?)?"
)
_DAY_RULES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? |[^\d\s]+, (?=.*\d\D+\d))", ""),  # a weekday
        (r"(?<=\d)(?:st|nd|rd|th|er)\b| (?:de|del|of)\b", ""),  # 5th of March
        (r"(?<=\d) ?(?:г|года|р|r)\.?$|\.$", ""),  # "year" in Russian, Ukrainian and Polish
        (r"^(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(?:(\d\d?) ?[日일]\D{0,5})?$", lambda m: f"{m[1]}-{m[2]}-{m[3] or 1}"),
        (r"^(\d+)\. (\d+)\. (\d+)$", r"\1.\2.\3"),  # 31. 1. 2024
        (r"^(\d{4}|\d\d?)[_ ](\d\d?)[_ ](\d{4}|\d\d?)$", lambda m: "/".join(m.groups()) if len(m[0]) > 8 else m[0]),
        (r"^(\d{4})-?w(\d\d)(?:-?([1-7]))?$", lambda m: _day_of_week(int(m[1]), int(m[2]), int(m[3] or 1))),
        (rf"^{_YEAR}(0[1-9]|1[0-2])([0-3]\d)?$", lambda m: f"{m[1]}-{m[2]}-{m[3] or 1}"),  # 20240131, 202401
        (rf"^{_MONTH}[-/.]{_YEAR}$", r"\2-\1-1"),  # 01/2024, 01.2024
        (rf"^{_YEAR}[-/m]{_MONTH}$", r"\1-\2-1"),  # 2024M01
        (r"^q([1-4])[- /]?(\d{4})$", r"\2q\1"),  # Q1 2024
        (r"^(\d{4})[- /]?q([1-4])$", lambda m: f"{m[1]}-{3 * int(m[2]) - 2}-1"),  # 2024Q1
    )
]
_ENGLISH_MONTHS = {name: number for number, name in enumerate(MONTHS, 1)}
_FOREIGN_ORDERS = r"\d+\D+\d+|\D+(?:\d\d?,? )?\d{4}"
MONTH_AND_TWO_DIGITS = r"^([a-z]{3,9})(?:-| ?')(\d\d)$"


def standard_dates(texts: Cells) -> Cells:
    """Each text as a match of `DATE`, or empty where it is no date."""
    odd = ~texts.str.match(DATE) & (texts != "")
    if not odd.any():
        return texts
    days: dict[str, str] = {}
    written = pd.Series([_standard(text, days) for text in texts[odd].tolist()], texts.index[odd], dtype="str")
    return texts.mask(odd, written.where(written.str.match(DATE), ""))


def is_date(text: str) -> bool:
    return bool(re.match(DATE, text) or re.match(DATE, _standard(text, {})))


def _standard(text: str, days: dict[str, str]) -> str:
    """Rewrite one date. `days` caches the part without the time, which many texts share."""
    if len(text) > 80:
        return ""
    if not text.isascii():
        text = re.sub("[\u200e\u200f\u061c]", "", ascii_digits(text))  # marks of the direction of writing
    text = text.lower()
    for pattern, replacement in _TIME_RULES:
        text = pattern.sub(replacement, text)
    clock = _CLOCK.search(text)
    day = " ".join((text[: clock.start()] + text[clock.end() :] if clock else text).split())
    if day not in days:
        days[day] = _standard_day(day)
    return f"{days[day]} {clock[1].replace(',', '.')}" if clock else days[day]


def _standard_day(day: str) -> str:
    for pattern, replacement in _DAY_RULES:
        day = pattern.sub(replacement, day)
    numbers, words = re.findall(r"\d+", day), re.findall(r"[^-\d\s.,/']+", day)
    if len(words) != 1 or len(words[0]) < 3 or not 0 < len(numbers) < 3:
        return day
    year = next((number for number in numbers if len(number) == 4), numbers[-1])
    numbers.remove(year)
    if len(year) == 2 and (numbers or re.match(MONTH_AND_TWO_DIGITS, day)):
        year = ("20" if year < "50" else "19") + year
    if not re.fullmatch(r"(?:1[89]|20)\d\d", year) or (numbers and day.endswith(words[0])):
        return day
    month = _month_number(words[0], _ENGLISH_MONTHS)
    if not month and re.fullmatch(_FOREIGN_ORDERS, day):  # not for 1659-ABC or USD 4.25, since Babel takes time to load
        month = _month_number(words[0], _foreign_months())
    return f"{year}-{month}-{numbers[0] if numbers else 1}" if month else day


def _day_of_week(year: int, week: int, day: int) -> str:
    try:
        return date.fromisocalendar(year, week, day).isoformat()
    except ValueError:
        return ""


def _month_number(word: str, months: dict[str, int]) -> int | None:
    """The number of the month that has this name or, failing that, of the only one whose names start so."""
    word = _unaccented(word)
    found = {months[word]} if word in months else {number for name, number in months.items() if name.startswith(word)}
    return found.pop() if len(found) == 1 else None


@cache
def _foreign_months() -> dict[str, int]:
    from babel import Locale

    forms = [form for language in LANGUAGES.split() for form in Locale(language).months.values()]
    names = [pair for form in forms for width in ("wide", "abbreviated") for pair in form[width].items()]
    return {_unaccented(name.lower().split()[-1].strip(".")): number for number, name in names} | {"mrz": 3}  # Excel's


def _unaccented(word: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word))
