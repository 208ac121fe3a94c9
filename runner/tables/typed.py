"""Makes a Table of columns that come with types, as those of a DataFrame, a workbook or a Parquet file do."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from runner.tables.numbers import decimal_mark, write_number
from runner.tables.table import Cells, Reading, Table, column_names, folded, spellings

SAMPLE_ROWS = 1000  # in which the decimal mark is looked for


def typed_table(source: str, names: Sequence[object], cells: list[Cells], reading: Reading, lines: Any = None) -> Table:
    texts = [column for column in cells if column.ndim == 1 and column.dtype.kind in "OU"]
    sample = (
        (f"{source}: row {row + 1}" if lines is None else f"{source}:{lines[row]}", [cell])
        for column in texts
        for row, cell in enumerate(column.iloc[:SAMPLE_ROWS])
        if isinstance(cell, str)
    )
    decimal = decimal_mark(sample, reading)
    as_text = spellings(reading.as_text)
    plain = [_plain(column, decimal, folded(name) in as_text) for name, column in zip(names, cells, strict=True)]
    return Table(source, column_names(names), plain, len(cells[0]) if cells else 0, lines, decimal, reading.predicting)


def _plain(cells: Cells, decimal: str | None, as_text: bool) -> Cells:
    """Convert a column of any dtype to one of the few that `Cells` allows."""
    if cells.ndim > 1:
        return cells
    cells = cells.reset_index(drop=True).infer_objects()
    if isinstance(cells.dtype, pd.CategoricalDtype):
        levels = _plain(cells.astype(object), decimal, as_text)
        return (levels if levels.dtype.kind == "f" else levels.map(cell_text).astype("str")).astype("category")
    if cells.dtype.kind == "O" and not as_text and not isinstance(cells.dtype, pd.StringDtype):
        cells = pd.Series([_decimal_as_number(cell) for cell in cells], dtype=object).infer_objects()
    kind = cells.dtype.kind
    if kind == "m":
        return cells.dt.total_seconds()
    if kind == "f" or (kind in "iu" and not (cells.abs() > 2**53).any()):
        exact = np.float32 if cells.dtype == np.float32 else np.float64
        return pd.Series(cells.to_numpy(exact, na_value=np.nan), copy=False)
    if kind == "M":
        return pd.to_datetime(cells)
    if isinstance(cells.dtype, pd.StringDtype):
        return cells.astype("str")
    return pd.Series([cell_text(cell, decimal) for cell in cells], dtype="str")


def _decimal_as_number(cell: object) -> object:
    """A Decimal as a plain number. As text, its point could be taken for a thousands separator."""
    if not isinstance(cell, Decimal):
        return cell
    return int(cell) if cell.is_finite() and abs(cell) > 2**53 and cell == cell.to_integral_value() else float(cell)


def cell_text(cell: object, decimal: str | None = None) -> str:
    if isinstance(cell, float | np.floating):
        return write_number(float(cell), decimal)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return "" if cell is None or cell is pd.NA or cell is pd.NaT else str(cell)
