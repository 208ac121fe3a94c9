"""Finds the header among titles and comments, a row of units below it, or that there is no header."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from runner import wording
from runner.errors import InputError
from runner.tables.numbers import STARTS_AS_NUMBER
from runner.tables.table import BLANKS, MISSING_MARKERS, Reading, folded, spellings

SEARCHED_ROWS = 200
COMPARED_ROWS = 50  # below a row, which show whether it is like them
MOST_UNIT_ROWS = 2
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?")

Row = Sequence[str]


def filled(row: Row) -> int:
    """How many of its cells are not blank."""
    return sum(map(bool, map(str.strip, row)))


def usual_width(rows: Sequence[Row]) -> tuple[int, int]:
    """The commonest number of fields and how many rows have it. Lower rows win a tie: titles are at the top."""
    widths = Counter(len(row) for row in reversed(rows) if filled(row) and not _is_comment(row))
    return widths.most_common(1)[0] if widths else (1, 0)


def _is_comment(row: Row) -> bool:
    return row[0].startswith(("#", "```"))


def names_found(row: Row, wanted: set[str]) -> int:
    """How many of the `wanted` names, which come from `spellings`, the row has."""
    return len(wanted.intersection(map(folded, row)))


def find_header(source: str, rows: Sequence[Row], reading: Reading) -> tuple[int, list[str] | None]:
    """The place of the header. Or, if there is none, the place before the first row, and the names to use."""
    rows, wanted = rows[:SEARCHED_ROWS], spellings(reading.wanted)
    at = _likeliest_header(rows, wanted)
    names = set(map(folded, filter(str.strip, rows[at])))
    if reading.columns:
        has_header = [folded(name) for name in reading.columns] == [folded(cell) for cell in rows[at]]
        return (at, None) if has_header else _without_header(source, rows, [reading.columns])
    if reading.usual_columns and not names & wanted:
        return _without_header(source, rows, reading.usual_columns)
    if _is_data(rows[at], _below(rows, at), wanted):
        width = usual_width(rows)[0]
        example = ", ".join([*(f"x{i}" for i in range(1, min(width, 4))), *["..."] * (width > 4), "y"])
        remedy = f"Add one, or name its {wording.count(width, 'column')} in `data.columns`, such as [{example}]."
        raise InputError(
            f"{source}: the table has no header: its first row is like the others. "
            + ("Add a row with the names of the columns." if reading.predicting else remedy),
            () if reading.predicting else ("data", "columns"),
        )
    return at, None


def _likeliest_header(rows: Sequence[Row], wanted: set[str]) -> int:
    """The first row that has the most of the wanted names, and fills the most columns among such rows.

    Where no row has a wanted name, it is the first that is nearly as full as the fullest.
    """
    width = usual_width(rows)[0]
    fullest = min(max(map(filled, rows)), width)
    wide = [i for i, row in enumerate(rows) if filled(row) >= min(2, fullest)]
    found = {i: names_found(rows[i], wanted) for i in wide}
    if named := [i for i in wide if found[i]]:
        # A row of data can hold a wanted name, as in a column of y and n.
        named = named[:1] + [i for i in named[1:] if found[i] > found[named[0]] or not _has_number(rows[i])]
        return max(named, key=lambda i: (found[i], min(filled(rows[i]), fullest - 1), len(rows[i]) == width))
    return next(i for i in wide if filled(rows[i]) >= fullest * 0.6)


def _without_header(source: str, rows: Sequence[Row], choices: Sequence[Sequence[str]]) -> tuple[int, list[str]]:
    width = usual_width(rows)[0]
    first = next(i for i, row in enumerate(rows) if filled(row) and (len(row) == width or _has_number(row[1:])))
    for names in choices:
        if len(names) <= width and not any(filled(row[len(names) :]) for row in rows[first:] if len(row) == width):
            return first - 1, [*names, *[""] * (width - len(names))]
    has = f"{source}: the rows have {wording.count(width, 'field')}"
    raise InputError(f"{has}, and `data.columns` has {wording.count(len(choices[0]), 'name')}.", ("data", "columns"))


def _below(rows: Sequence[Row], at: int) -> list[Row]:
    return [row for row in rows[at + 1 : at + 1 + COMPARED_ROWS] if row != rows[at] and filled(row)]


def _columns(row: Row, below: Sequence[Row]) -> list[tuple[str, list[str]]]:
    """Each cell of the row, with the values under it."""
    columns = zip_longest(*below, fillvalue="")
    return [(cell.strip(), [value.strip() for value in under]) for cell, under in zip(row, columns, strict=False)]


def _is_data(row: Row, below: Sequence[Row], wanted: set[str]) -> bool:
    """Whether a row has numbers above numbers and, where it seems to name a wanted column, a value of that column."""
    counting = " ".join(row).split() in ([str(start + i) for i in range(filled(row))] for start in (0, 1))
    if counting or (not any(map(STARTS_AS_NUMBER.match, row)) and not _recurs(row, below)):
        return False  # pandas names columns 0, 1, 2
    cells = [(cell, under) for cell, under in _columns(row, below) if _is_value(cell)]
    if any(folded(cell) in wanted and cell not in under for cell, under in cells):
        return False
    numeric = [bool(STARTS_AS_NUMBER.match(cell)) for cell, under in cells if _holds_numbers(under)]
    return all(numeric) if numeric else sum(cell in under for cell, under in cells) > max(1, 0.7 * len(cells))


def _recurs(row: Row, below: Sequence[Row]) -> bool:
    """Whether one of the row's values comes again in its column."""
    return any(cell == under and _is_value(cell) for other in below for cell, under in zip(row, other, strict=False))


def unit_rows(rows: Sequence[Row], at: int, reading: Reading) -> list[int]:
    """The places of the rows right below the header that hold units or descriptions: words above numbers."""
    found, markers = [], {marker.lower() for marker in reading.missing} | {"unknown", "inf", "-inf"}
    for i in range(at + 1, min(len(rows), at + 1 + MOST_UNIT_ROWS)):
        if _has_number(rows[i]) or len(rows[i]) < 2:
            break
        below = [row for row in _below(rows, i) if any(map(STARTS_AS_NUMBER.match, map(str.strip, row)))]
        cells = [pair for pair in _columns(rows[i], below) if _is_value(pair[0]) and pair[0].lower() not in markers]
        words = sum(_holds_numbers(under) and not STARTS_AS_NUMBER.match(cell) for cell, under in cells)
        # One word beside other values may be a mistake in a row of data.
        if not (words > 1 or words == len(cells) == 1) or any(cell in under for cell, under in cells):
            break
        found.append(i)
    return found


def unit_note(line: int, row: Row) -> str:
    words = [repr(cell.strip()[:20]) for cell in row if cell.strip()]
    return f"Skipped line {line}, which holds units or names and no data: {wording.some(words)}."


def _is_value(cell: str) -> bool:
    return cell.lower() not in MISSING_MARKERS and cell.lower() not in BLANKS


def _holds_numbers(values: Sequence[str]) -> bool:
    numbers = [bool(STARTS_AS_NUMBER.match(value)) for value in values if _is_value(value)]
    return sum(numbers) > 0.9 * len(numbers)


def _has_number(row: Row) -> bool:
    return any(_NUMBER.fullmatch(cell.strip()) for cell in row)
