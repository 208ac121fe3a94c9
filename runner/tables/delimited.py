"""CSV, TSV and space-separated text, read in blocks so that the text is never in memory all at once."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, tee
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from runner import wording
from runner.arrays import Array
from runner.errors import InputError
from runner.tables.header import filled
from runner.tables.layout import Layout, find_layout, split_fields
from runner.tables.numbers import MONTH_DOT_YEAR, decimal_mark, write_number
from runner.tables.table import Cells, Reading, Table, folded, spellings
from runner.tables.text import text_lines

BLOCK_CELLS = 500_000
HEAD_LINES = 1000
PLAIN_MISSING = ["", "NA", "N/A", "#N/A", "?", "null", "NULL"]  # spare a numeric column the slower reading as text


def read_delimited(source: str, file: Any, reading: Reading) -> Table:
    lines = text_lines(source, file, reading)
    head = list(islice(lines, HEAD_LINES))
    layout = find_layout(source, head, reading)
    as_text = spellings(reading.as_text)
    columns = [ColumnBuilder(numeric=folded(name) not in as_text) for name in layout.names]
    body: Iterator[str] = chain(head[layout.skipped :], lines)
    if len(columns) == 1:
        body = _blank_lines_as_missing(body)
    places, decimal = [np.empty(0, int)], layout.decimal
    ragged: list[tuple[int, int]] = []
    for texts, numbers in _blocks(source, body, layout, reading.predicting, ragged):
        places.append(numbers)
        for column, text in zip(columns, texts, strict=True):
            # The first rows may hold whole numbers only.
            if not decimal and column.numbers is not None and pc.any(pc.match_substring_regex(text, "[.,]")).as_py():
                cells = ((f"{source}:{line}", [cell]) for line, cell in zip(numbers, text.to_pylist(), strict=True))
                decimal = decimal_mark(cells, reading, layout.separator)
            column.add(text, decimal)
    numbers = np.concatenate(places)
    table = Table(
        source, layout.names, [c.cells() for c in columns], len(numbers), numbers, decimal, reading.predicting
    )
    table.notes, table.ragged = layout.notes, _ragged_error(source, ragged, layout) if ragged else None
    if table.ragged and len(ragged) >= table.rows:
        raise table.ragged
    return table


def _ragged_error(source: str, ragged: Sequence[tuple[int, int]], layout: Layout) -> InputError:
    (line, fields), others = ragged[0], [str(line) for line, _ in ragged[1:]]
    also = (
        f" The number is wrong in {wording.count(len(others), 'more line')}: {wording.some(others)}." if others else ""
    )
    return InputError(
        f"{source}:{line}: this row has {wording.count(fields, 'field')} and the header has {len(layout.names)}. "
        f"Fix or remove it; a value that contains {layout.separator!r} needs quotes.{also}"
    )


def _blank_lines_as_missing(lines: Iterator[str]) -> Iterator[str]:
    """A spreadsheet saves a missing value in a lone column as a blank line. Those at the end are no rows."""
    blanks = 0
    for line in lines:
        if line.strip():
            yield from ['""\n'] * blanks
            yield line
        blanks = 0 if line.strip() else blanks + 1


def _blocks(
    source: str, lines: Iterator[str], layout: Layout, keep_empty: bool, ragged: list[tuple[int, int]]
) -> Iterator[tuple[list[Cells], Array]]:
    """Blocks of rows: a trimmed Arrow array of text for each column, and the line of each row.

    A row of another width is left out, and `ragged` gets its line and its number of fields.
    """
    done = layout.skipped
    while block := list(islice(lines, max(100, BLOCK_CELLS // len(layout.names)))):
        if texts := _read_with_arrow(block, layout):
            numbers, used = done + 1 + np.arange(len(block)), len(block)
        else:
            texts, numbers, used = _read_with_csv(source, block, lines, layout, done, ragged)
        done += used
        texts = [pc.utf8_trim_whitespace(text) for text in texts]
        if not keep_empty and pc.any(pc.equal(texts[0], "")).as_py():
            used_rows = np.any([pc.binary_length(text).to_numpy() for text in texts], axis=0)
            texts, numbers = [text.filter(used_rows) for text in texts], numbers[used_rows]
        yield texts, numbers


def _read_with_arrow(block: Sequence[str], layout: Layout) -> list[Cells] | None:
    """Read with Arrow, several times faster, a block in which every line is one whole row. Else None."""
    text = "".join(block)
    quoted = '"' in text and (text.count('"') % 2 or f'{layout.separator} "' in text or text.startswith(' "'))
    if quoted or layout.separator == " " or len(layout.names) == 1 or "#" in {line[0] for line in block}:
        return None
    data, names = text.encode(), [str(i) for i in range(len(layout.names))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(delimiter=layout.separator),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    return [column.combine_chunks() for column in table.columns] if len(table) == len(block) else None


def _read_with_csv(
    source: str, block: Sequence[str], rest: Iterator[str], layout: Layout, done: int, ragged: list[tuple[int, int]]
) -> tuple[list[Cells], Array, int]:
    """Read a block row by row, going on into `rest` to finish a quoted field. Also returns the lines used."""
    width, rows, numbers, used = len(layout.names), [], [], 0
    lines, again = tee(chain(block, rest, ["\n"]))  # one line more, so that an open quote always spans lines
    try:
        for end, row in split_fields(lines, layout.separator):
            line, own = done + used + 1, list(islice(again, end - used))
            if len(own) > 1:  # a stray quote would swallow the rows up to the next one
                list(split_fields(own, layout.separator, strict=True))
            comment = own[0].startswith(("# ", "#\t", "```")) or (own[0].startswith("#") and len(row) == 1 < width)
            if len(row) == width and not (comment and (filled(row) == 1 or layout.separator == " ")):
                rows.append(row)
                numbers.append(line)
            elif filled(row) and not comment:
                ragged.append((line, len(row)))
            if (used := end) >= len(block):
                break
    except csv.Error:
        raise InputError(f"{source}:{done + used + 1}: a quote opens in this row and is not closed.") from None
    return [pa.array([row[i] for row in rows], pa.string()) for i in range(width)], np.array(numbers, int), used


class ColumnBuilder:
    """Gathers a column: as float64 while all of it is plain numbers, as text from then on."""

    def __init__(self, numeric: bool) -> None:
        self.numbers = bytearray() if numeric else None  # grows in place, where a list of blocks would be copied
        self.texts: list[Cells] = []

    def add(self, text: Cells, decimal: str | None) -> None:
        if self.numbers is not None:
            if (values := _plain_numbers(text, decimal)) is not None:
                self.numbers += values.tobytes()
                return
            self.texts = [pa.array([write_number(v, decimal) for v in np.frombuffer(self.numbers)], pa.string())]
            self.numbers = None
        self.texts.append(text)

    def cells(self) -> Cells:
        if self.numbers is None:
            return pd.Series(pa.chunked_array(self.texts, pa.string()), dtype="str")
        return pd.Series(np.frombuffer(self.numbers), copy=False)


def _plain_numbers(text: Cells, decimal: str | None) -> Array | None:
    text = pc.if_else(pc.is_in(text, pa.array(PLAIN_MISSING)), None, text)
    if (head := text.drop_null()[:20]) and all(re.match(MONTH_DOT_YEAR, cell.as_py()) for cell in head):
        return None  # as a float, 01.2020 would be 1.202
    if decimal == ",":
        if pc.any(pc.match_substring(text, ".")).as_py():
            return None
        text = pc.replace_substring(text, ",", ".")
    try:
        values: Array = text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    return values
