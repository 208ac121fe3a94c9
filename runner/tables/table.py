"""A table as it was read: named columns whose kinds are not yet known."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from runner import wording
from runner.arrays import Array
from runner.errors import InputError, Key, unknown

# A pandas Series of floats, datetimes, text or categories; or an array of rank 3 or more, rows first.
Cells = Any

MISSING_MARKERS = (
    *("", "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "?", "#n/a", "#na"),
    *("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
# Among words these may be levels, as in "garage: none". Among numbers or dates they are missing values.
BLANKS = ("-", "--", "–", "—", ".", "none", "missing")


@dataclass(frozen=True)
class Reading:
    """Options for reading a table. The `usual_` ones come from the training table, and apply where this one agrees."""

    wanted: Sequence[str]  # names that mark the header
    as_text: Sequence[str] = ()  # columns in which 007 is not 7
    encoding: str = "utf-8"
    sheet: str | None = None
    decimal: str | None = None
    columns: Sequence[str] = ()  # the names, for a table without a header
    missing: Sequence[str] = ()
    usual_decimal: str | None = None
    usual_sheet: str | None = None
    usual_columns: Sequence[Sequence[str]] = ()  # lists of names, of different lengths
    predicting: bool = False  # empty rows are kept, and there is no config whose keys could settle anything

    def option(self, name: str) -> str:
        """What the user calls the option `encoding` or `sheet`."""
        return f"`--{name}`" if self.predicting else f"`data.{name}`"


@dataclass
class Table:
    source: str
    names: list[str]
    cells: list[Cells]
    rows: int
    lines: Array | None = None  # each row's line in its file
    decimal: str | None = None
    predicting: bool = False
    notes: list[str] = field(default_factory=list)
    ragged: InputError | None = None  # about rows that were left out for their number of fields

    def error(self, row: int, message: str, key: Key = (), remedy: str = "") -> InputError:
        """An error at this row. `remedy` names keys of the config, so a table to predict on gets general advice."""
        place = f"{self.source}: row {row + 1}" if self.lines is None else f"{self.source}:{self.lines[row]}"
        if remedy and self.predicting:
            key, remedy = (), "Write it as in the training table, or leave the cell empty."
        return InputError(f"{place}: {message} {remedy}".strip(), key)

    def places(self, rows: Array) -> Array:
        """The lines of these rows or, where there are no lines, their numbers from 1."""
        return rows + 1 if self.lines is None else self.lines[rows]

    def matches(self, name: str) -> list[int]:
        """The columns spelled exactly so or, failing that, in another letter case, or those that share this name."""
        if name in self.names:
            return [i for i, own in enumerate(self.names) if own == name]
        if alike := [i for i, own in enumerate(self.names) if folded(own) == folded(name)]:
            return alike
        numbered = [i for i, own in enumerate(self.names) if own.endswith(")") and _stem(own) == folded(name)]
        return numbered if numbered[1:] else []

    def find(self, name: str, key: Key = ()) -> int:
        found = self.matches(name)
        if not found:
            raise InputError(f"{self.source}: {unknown('column', name, self.names)}", key)
        if len(found) > 1:
            choices = wording.some([repr(self.names[i]) for i in found])
            remedy = "Rename all but one." if self.predicting else f"Choose one of {choices}."
            raise InputError(f"{self.source}: {len(found)} columns are named {name!r}. {remedy}", key)
        return found[0]


def tidy(name: object, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    return " ".join(unicodedata.normalize(form, str(name)).split())


def folded(name: object) -> str:
    """A name as it is compared: without letter case, extra spaces, or the `# ` of a header written as a comment."""
    return tidy(name, "NFKC").removeprefix("# ").casefold()


def _stem(name: str) -> str:
    """The folded name, without a number that `column_names` gave it."""
    stem, _, number = folded(name).rpartition(" (")
    return stem if stem and number.removesuffix(")").isdecimal() else folded(name)


def spellings(names: Sequence[str]) -> set[str]:
    """How these columns may be named in a header, folded."""
    return {spelling for name in names for spelling in (folded(name), _stem(name))}


def column_names(header: Sequence[object]) -> list[str]:
    """Tidy the names, call a blank one what pandas would, and number those that repeat: `a (1)`, `a (2)`."""
    names = [tidy(name) or f"Unnamed: {i}" for i, name in enumerate(header)]
    totals, seen = Counter(names), Counter[str]()
    for i, name in enumerate(names):
        if totals[name] > 1:
            seen[name] += 1
            names[i] = f"{name} ({seen[name]})"
    return names
