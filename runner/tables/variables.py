"""Infers a column's type and parses its values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from runner import wording
from runner.arrays import Array
from runner.errors import InputError
from runner.tables import dates
from runner.tables.date_spellings import standard_dates
from runner.tables.kinds import are_compact_dates, are_durations, text_kind
from runner.tables.numbers import PATTERNS, parse_numbers, sample_texts, shared_unit, units_among, write_number
from runner.tables.table import BLANKS, MISSING_MARKERS, Cells, Table
from runner.tables.times import SECONDS, parse_durations, parse_times, write_time

Kind = Literal["number", "category", "boolean", "date", "time", "array"]

BOOLEANS = {"false": 0.0, "true": 1.0, "no": 0.0, "yes": 1.0}
LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Variable:
    """A column's values: floats (seconds for a date or a time) with NaN if missing, or category codes with -1."""

    name: str
    kind: Kind
    values: Array
    levels: tuple[str, ...] = ()
    unit: str = ""
    dayfirst: bool | None = None
    needs_origin: bool = False  # float32 tells its values apart only after a constant is subtracted

    @property
    def is_missing(self) -> Array:
        return np.asarray(self.values < 0 if self.kind == "category" else np.isnan(self.values))

    def span(self, low: float, high: float) -> str:
        """Format a range of its values."""
        digits = 15 if 0 < high - low < 1e-4 * abs(high) else 7
        write = {"date": dates.write_date, "time": write_time}.get(self.kind, lambda end: f"{end:.{digits}g}")
        return f"{write(low)} to {write(high)}"


class ColumnReader:
    """Reads one column of a table. Text is parsed once for each distinct value."""

    def __init__(
        self, table: Table, index: int, missing: Sequence[str], dayfirst: bool | None, not_missing: Sequence[str] = ()
    ) -> None:
        self.table, self.name, self.cells = table, table.names[index], table.cells[index]
        self.missing, self.dayfirst, self.not_missing = missing, dayfirst, not_missing

    def kind(self) -> Kind:
        """The kind of most of the values. `read` refuses the rest."""
        if self.cells.ndim > 1:
            return "array"
        if self.cells.dtype.kind in "fM":
            return "date" if self.cells.dtype.kind == "M" or are_compact_dates(self.cells.to_numpy()) else "number"
        if isinstance(self.cells.dtype, pd.CategoricalDtype):
            return "category"
        texts, counts = self._texts[self._present], self._counts[self._present]
        if texts.empty:
            return "number"
        return "boolean" if self._is_boolean else text_kind(texts, counts, self.table.decimal)

    def read(self, kind: Kind, unit: str | None = None) -> Variable:
        if kind == "category":
            return self._category()
        if kind == "date":
            return self._date()
        if kind == "time":
            return Variable(self.name, kind, self._per_row(parse_times(self._texts), "a time of day"))
        if kind == "boolean":
            parsed = self._texts.str.lower().map(BOOLEANS | {"0": 0.0, "1": 1.0}).to_numpy(float)
            return Variable(self.name, kind, self._per_row(parsed, "true or false"))
        values, unit = self._numbers(unit)
        if self._markers:
            values = np.where(np.isin(values, np.array(self._markers, values.dtype)), np.nan, values)
        if (huge := np.abs(values) > LARGEST).any():
            message = f"{self.name!r} holds {values[huge][0]:g}, which is infinite in float32."
            remedy = f"Fix it, or add {values[huge][0]:g} to `data.missing`."
            raise self.table.error(int(np.nonzero(huge)[0][0]), message, ("data", "missing"), remedy)
        return Variable(self.name, kind, values, unit=unit)

    def words_taken_as_missing(self) -> list[str]:
        """The words such as NA that count as missing values, though `data.missing` does not name them."""
        named = {marker.lower() for marker in self.missing}
        return [text for text in self._texts[self._is_missing] if text.isalpha() and text.lower() not in named]

    def _numbers(self, unit: str | None) -> tuple[Array, str]:
        if self.cells.ndim > 1 or self.cells.dtype.kind == "f":
            return np.asarray(self.cells, np.float32 if self.cells.ndim > 1 else None), ""
        if isinstance(self.cells.dtype, pd.CategoricalDtype) and self.cells.cat.categories.dtype.kind == "f":
            return self.cells.to_numpy(np.float64, na_value=np.nan), ""
        if unit is None:
            texts = self._texts[self._present]
            unit = SECONDS if are_durations(texts) else shared_unit(texts)
        parsed = parse_numbers(self._texts, self.table.decimal, unit)
        if unit == SECONDS:
            return self._per_row(np.fmax(parsed, parse_durations(self._texts)), "a duration"), unit
        return self._per_row(parsed, "a number"), unit

    def _category(self) -> Variable:
        labels = self._texts.str.replace(r"^(-?[0-9]+)\.0+$", r"\1", regex=True)
        if self._is_boolean:  # one class for Yes and yes
            lower = labels.str.lower()
            labels = lower.where(lower.isin(["true", "false"]), labels.groupby(lower).transform("min"))
        codes, levels = pd.factorize(labels.mask(self._is_missing | labels.isin(self.missing)), sort=True)
        if len(levels) and levels.str.fullmatch(r"-?[0-9]+(?:\.[0-9]+)?").all():
            order = np.argsort(levels.to_numpy(float), kind="stable")
            codes, levels = np.append(np.argsort(order), -1)[codes], levels[order]
        return Variable(self.name, "category", codes.astype(np.int32)[self._distinct[0]], tuple(levels.tolist()))

    def _date(self) -> Variable:
        values, dayfirst = (
            (dates.seconds(self.cells), self.dayfirst) if self.cells.dtype.kind == "M" else self._parse_dates()
        )
        if markers := [marker for marker in self.missing if re.fullmatch(r"\d{4}-\d\d-\d\d(T[\d:]+)?", marker)]:
            marked = dates.seconds(pd.to_datetime(pd.Series(markers), format="ISO8601", errors="coerce"))
            values = np.where(np.isin(values.round(), marked), np.nan, values)
        if (far := dates.out_of_range(values)).any():
            raise self._far_date(int(far.argmax()), dates.write_date(values[far.argmax()]))
        return Variable(self.name, "date", values, dayfirst=dayfirst)

    def _parse_dates(self) -> tuple[Array, bool | None]:
        """The seconds of dates that are text, and whether their day comes first."""
        texts = standard_dates(self._texts.where(self._present, ""))
        shown, doubtful = dates.day_order(texts)
        dayfirst = shown if self.dayfirst is None else self.dayfirst
        yearfirst = self.dayfirst is None and dates.may_start_with_year(texts[self._present])
        if yearfirst or (dayfirst is None and doubtful.any()):
            row, text = self._first_row(self._present if yearfirst else doubtful)
            message = f"{self.name!r} holds {text!r}, where {'year, ' * yearfirst}day or month may come first."
            remedy = f"Write dates as 2024-01-31, or{', if the year comes last,' * yearfirst} set `data.dayfirst`"
            raise self.table.error(row, message, ("data", "dayfirst"), f"{remedy} to true or false.")
        expected = {None: "a date", True: "a date with the day first", False: "a date with the month first"}[dayfirst]
        return self._per_row(dates.parse_dates(texts, dayfirst), expected), dayfirst

    def _far_date(self, row: int, text: str) -> InputError:
        message = f"{self.name!r} holds {text!r}, and dates lie in the years {dates.YEARS[0]} to {dates.YEARS[1]}."
        remedy = f"If it stands for no date, add {text!r} to `data.missing`."
        return self.table.error(row, message, ("data", "missing"), remedy)

    def _per_row(self, parsed: Array, expected: str) -> Array:
        """Expand a value for each distinct text to one for each row. A text that did not parse is an error."""
        if (stray := np.isnan(parsed) & self._present).any():
            raise self._stray_error(stray, expected)
        return np.asarray(np.where(self._present, parsed, np.nan)[self._distinct[0]])

    def _stray_error(self, stray: Array, expected: str) -> InputError:
        row, text = self._first_row(stray)
        holds, instead = f"{self.name!r} holds {text[:60]!r}", "name the column in `data.categorical` or `data.drop`."
        if expected.startswith("a date") and re.match(r"[03-9]\d{3}[-/.]\d\d?[-/.]\d|00[-/.]00[-/.]00", text):
            return self._far_date(row, text)
        if expected == "a number" and any(re.fullmatch(pattern, text) for pattern in PATTERNS.values()):
            message = f"{holds}, but the table's decimal mark is {self.table.decimal or '.'!r}."
            return self.table.error(row, message, ("data", "decimal"), "Fix it, or set `data.decimal`.")
        if expected == "a number" and units_among([text]):
            units = units_among([*sample_texts(self._texts), *sample_texts(self._texts[stray])])
            if len(units) > 1:
                message = f"{holds}, so its numbers have different units: {wording.some(list(map(repr, units)))}."
                return self.table.error(row, message, ("data", "drop"), f"Convert them to one unit, or {instead}")
        others = [repr(other[:30]) for other in self._texts[stray].tolist() if other != text]
        message = f"{holds}, which is not {expected}."
        message += f" Nor is {wording.some(others).removesuffix('.')}." if others else ""
        remedy = f"Fix it, add it to `data.missing` if it marks a missing value, or {instead}"
        return self.table.error(row, message, ("data", "missing"), remedy)

    def _first_row(self, chosen: Array) -> tuple[int, str]:
        codes = self._distinct[0]
        row = int(chosen[codes].argmax())
        return row, self._texts.iloc[codes[row]]

    @cached_property
    def _distinct(self) -> tuple[Array, Cells]:
        codes, values = pd.factorize(self.cells, use_na_sentinel=False)
        if self.cells.dtype.kind == "f":
            return codes, pd.Series([write_number(float(str(v))) for v in values.to_numpy()], dtype="str")
        texts = pd.Series(values).astype("str").fillna("")
        if not texts.str.isascii().all():
            texts = texts.str.normalize("NFC").str.replace("[\u00a0\u202f\u2009]", " ", regex=True)
        return codes, texts.str.strip().str.strip("\0\ufeff\u200b")

    @property
    def _texts(self) -> Cells:
        return self._distinct[1]

    @cached_property
    def _is_boolean(self) -> bool:
        return bool(self._texts[~self._is_missing].str.lower().isin(BOOLEANS).all())

    @cached_property
    def _counts(self) -> Array:
        return np.bincount(self._distinct[0], minlength=len(self._texts))

    @cached_property
    def _markers(self) -> list[float]:
        """The numbers among `data.missing`, which match however they are spelled."""
        texts = [marker.replace(self.table.decimal or ".", ".") for marker in self.missing]
        return [float(text) for text in texts if re.fullmatch(r"(?i)[-+]?(\d+\.?\d*(e[-+]?\d+)?|inf)", text)]

    @cached_property
    def _is_missing(self) -> Array:
        markers = [*MISSING_MARKERS, *(marker.strip().lower() for marker in self.missing)]
        found = self._texts.str.lower().isin(markers)
        return np.asarray(found & ~self._texts.isin(self.not_missing) if self.not_missing else found, bool)

    @cached_property
    def _present(self) -> Array:
        return np.asarray(~self._is_missing & ~self._texts.str.lower().isin(BLANKS).to_numpy(bool))
