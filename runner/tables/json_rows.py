"""JSON lines, or one JSON list of objects. A key of a nested object becomes a column such as `address.town`."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from runner.errors import InputError
from runner.tables.table import Reading, Table
from runner.tables.text import text_lines
from runner.tables.typed import typed_table

BLOCK_ROWS = 20_000  # that are held as Python objects at once


def read_json(source: str, file: Any, reading: Reading) -> Table:
    lines: Iterator[tuple[int, str]]
    lines = ((number, line) for number, line in enumerate(text_lines(source, file, reading), 1) if line.strip())
    if not (first := next(lines, None)):
        raise InputError(f"{source}: the file is empty.", ("data", "path"))
    places: list[int] = []
    lines = chain([first], lines)
    rows = _from_list(source, lines) if first[1].lstrip().startswith("[") else _from_lines(source, lines, places)
    blocks = [pd.json_normalize(block) for block in iter(lambda: list(islice(rows, BLOCK_ROWS)), [])]
    frame = pd.concat(blocks or [pd.DataFrame()], ignore_index=True)
    if len(frame) == 1 and not reading.predicting:  # such as an object of columns
        raise _wrong_shape(source)
    cells = [column for _, column in frame.items()]
    return typed_table(source, list(frame.columns), cells, reading, np.array(places) if places else None)


def _from_lines(source: str, lines: Iterable[tuple[int, str]], places: list[int]) -> Iterator[Any]:
    for number, line in lines:
        places.append(number)
        yield _object(f"{source}:{number}", _parse(source, [(number, line)]))


def _from_list(source: str, lines: Iterable[tuple[int, str]]) -> Iterator[Any]:
    return (_object(source, row) for row in _parse(source, list(lines)))


def _parse(source: str, lines: Sequence[tuple[int, str]]) -> Any:
    try:
        return json.loads("".join(line for _, line in lines))
    except (ValueError, RecursionError) as error:
        number = lines[min(getattr(error, "lineno", 1), len(lines)) - 1][0]
        raise _wrong_shape(f"{source}:{number}", f". This is not valid JSON: {getattr(error, 'msg', error)}") from None


def _object(place: str, row: Any) -> Any:
    if not isinstance(row, dict):
        raise _wrong_shape(place)
    return row


def _wrong_shape(place: str, detail: str = "") -> InputError:
    expected = 'a JSON object such as {"x": 1, "y": 2} for each row, one a line or all in one list'
    return InputError(f"{place}: expected {expected}{detail}.", ("data", "path"))
