"""Finds the separator, the header and the decimal mark of a text table, from its first lines."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from runner.errors import InputError
from runner.tables.header import SEARCHED_ROWS, Row, filled, find_header, names_found, unit_note, unit_rows, usual_width
from runner.tables.numbers import decimal_mark
from runner.tables.table import Reading, column_names, spellings

SEPARATORS = "\t;|, "  # the earlier wins a tie


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]
    skipped: int  # the lines above the first row of data
    decimal: str | None
    notes: list[str]


def split_fields(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Each row's fields, and how many lines have been read by its end."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    return ((reader.line_num, row) for row in reader)


def _head_rows(head: Sequence[str], separator: str) -> list[tuple[int, list[str]]]:
    rows = []
    # NumPy writes its header as a comment.
    with suppress(csv.Error):  # a quote that never closes: reported with its line when the rows are read
        for row in split_fields((re.sub(r"^# +(?=[^,;|\s])", "", line) for line in head), separator):
            rows.append(row)
    return rows


def _separator(head: Sequence[str], reading: Reading) -> str:
    """The separator that yields the wanted names and rows of one width. Spaces count only as a last resort."""
    wanted, widths = spellings(reading.wanted), {len(names) for names in (reading.columns, *reading.usual_columns)}

    def score(separator: str) -> tuple[int, bool, bool, bool, int]:
        rows = [row for _, row in _head_rows(head[:SEARCHED_ROWS], separator)]
        width, count = usual_width(rows)
        headers = [row for row in rows if (len(row) > 1) == (width > 1)]
        if separator == " ":  # or `size,sale price` would seem to have a column `price`
            headers = [row for row in headers if not set("".join(row)) & set(",;|")]
        found = max((names_found(row, wanted) for row in headers), default=0)
        return found, width > 1, width in widths, width > 1 and separator != " ", count

    return max(SEPARATORS, key=score)


def find_layout(source: str, head: Sequence[str], reading: Reading) -> Layout:
    if "\0" in "".join(head[:1]):
        remedy = f"If it is UTF-16, set {reading.option('encoding')} to utf-16le."
        raise InputError(f"{source}:1: this is not a text table. {remedy}", ("data", "encoding"))
    separator = _separator(head, reading)
    ends, rows = zip((0, []), *_head_rows(head, separator), strict=True)
    if not any(map(filled, rows[:SEARCHED_ROWS])):
        raise InputError(f"{source}: the file is empty.", ("data", "path"))
    at, given = find_header(source, rows, reading)
    units = unit_rows(rows, at, reading)
    start = max([at, *units]) + 1
    names = given or _header_of_row_width(list(rows[at]), head[ends[at] - 1], rows[start:], separator)
    sample = ((f"{source}:{end}", row) for end, row in zip(ends[start:], rows[start:], strict=True))
    notes = [unit_note(ends[i], rows[i]) for i in units]
    return Layout(separator, column_names(names), ends[start - 1], decimal_mark(sample, reading, separator), notes)


def _header_of_row_width(header: list[str], line: str, rows: Sequence[Row], separator: str) -> list[str]:
    """The header with as many names as the rows have fields, where a known convention explains the difference."""
    body = [row for row in rows if filled(row)]
    width = usual_width(body)[0] if body else len(header)
    if not filled(header[width:]):
        header = header[:width]
    elif len(header) == width + 1 and line.startswith("#\t"):
        header = header[1:]
    if width > len(header) and not any(filled(row[len(header) :]) for row in body):
        return header + [""] * (width - len(header))
    if separator in "\t " and body and all(len(row) == len(header) + 1 for row in body):
        return ["", *header] if [row[0] for row in body[:2]] == ["1", "2"] else header  # R's row numbers
    return header
