"""Encodes a new table for a saved model, the same way as the training table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from runner import wording
from runner.arrays import Array
from runner.data.encoding import FORMATS, Spec, encode_rows
from runner.data.new_tables import read_variables, reading_for
from runner.errors import InputError
from runner.tables.sources import read_array, read_file, read_frame
from runner.tables.table import Table
from runner.tables.variables import Variable

FAR = 0.5  # how far beyond the training range a value is worth a note, as a share of that range
NOTED_COLUMNS = 3  # that one note names

type Source = Path | str | pd.DataFrame | Array


@dataclass(frozen=True)
class NewRows:
    """A new table, and the columns that a model takes, each read as it was in training."""

    inputs: Mapping[str, Any]
    table: Table
    variables: Mapping[str, Variable]

    def encoded(self) -> Array:
        """The unscaled float32 input of the model."""
        specs = self.inputs["columns"]
        return encode_rows(specs, [self.variables[spec["name"]] for spec in specs], np.arange(self.table.rows))

    def notes(self) -> list[str]:
        """A line for each way in which values are unlike those of training, the most serious first."""
        columns = [(spec, self.variables[spec["name"]]) for spec in source_columns(self.inputs)]
        far = _note("Far outside the training range", [_far(*column) for column in columns])
        unseen = _note("Levels not seen in training", [_unseen(*column) for column in columns])
        missing = _note("Missing values, filled as in training", [(v.name, v.is_missing, "") for _, v in columns])
        notes = [text for rows, text in (*sorted((far, unseen), key=lambda note: -note[0]), missing) if rows]
        return [*self.table.notes, *notes]


def source_columns(inputs: Mapping[str, Any]) -> list[Spec]:
    """One spec for each column that a model needs of a table."""
    if inputs.get("format") not in FORMATS:
        raise InputError(f"inputs.json has format {inputs.get('format')!r}, not 1 or 2. Run the sweep again.")
    columns: dict[str, Spec] = {}
    for spec in inputs["columns"]:  # a column's flag or code comes after its other inputs, if it has any
        columns.setdefault(spec["name"], spec | {"kind": "category"} if spec["kind"] == "code" else spec)
    return [columns[name] for name in inputs.get("features", columns)]


def encode(inputs: Mapping[str, Any], table: Source) -> tuple[Array, list[str]]:
    """Unscaled float32 input with a row for each row of `table`, and notes on values unlike those of training."""
    rows = read_rows(inputs, table)
    return rows.encoded(), rows.notes()


def read_rows(
    inputs: Mapping[str, Any],
    table: Source,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    as_text: Sequence[str] = (),
) -> NewRows:
    """`as_text` are further columns to read as they are spelled, so that 007 is not 7."""
    specs = source_columns(inputs)
    names = [spec["name"] for spec in specs]
    reading = reading_for(inputs, specs, as_text, encoding, sheet)
    if isinstance(table, Path | str):
        read = read_file(Path(table), reading)
    else:
        read = read_frame(table, reading) if isinstance(table, pd.DataFrame) else read_array(table, names, reading)
    return NewRows(inputs, read, dict(zip(names, read_variables(read, specs, inputs["missing"]), strict=True)))


def class_labels(classes: Sequence[str]) -> Array:
    """The classes as the target had them: whole numbers, booleans or text."""
    if all(name.removeprefix("-").isdecimal() and str(int(name)) == name and len(name) < 19 for name in classes):
        return np.array([int(name) for name in classes])
    if set(classes) == {"false", "true"}:
        return np.array([name == "true" for name in classes])
    return np.array(classes, dtype=object)


type _Found = tuple[str, Array, str]  # a column's name, a mask of its odd values, and a detail to show


def _far(spec: Spec, variable: Variable) -> _Found | None:
    if variable.kind in ("category", "boolean"):
        return None
    low, high = spec["range"]
    exact = np.float64 if "origin" in spec else np.float32
    values, margin = variable.values.astype(exact), np.float64(FAR * (high - low))
    far = (values < exact(low) - margin) | (values > exact(high) + margin)
    return variable.name, np.asarray(far), f" (trained on {variable.span(low, high)})"


def _unseen(spec: Spec, variable: Variable) -> _Found | None:
    if variable.kind != "category":
        return None
    trained = set(spec["levels"]) - set(spec.get("unused", ()))
    unseen = np.array([*(level not in trained for level in variable.levels), False])[variable.values]
    levels = [repr(variable.levels[code][:40]) for code in np.unique(variable.values[unseen])[:3]]
    return variable.name, unseen, f" ({', '.join(levels)})"


def _note(title: str, found: Sequence[_Found | None]) -> tuple[int, str]:
    """The most rows that one column is odd in, and a line that names the columns with the most."""
    counts = [
        (int(odd.any(axis=tuple(range(1, odd.ndim))).sum()), name, detail) for name, odd, detail in filter(None, found)
    ]
    counts = sorted((entry for entry in counts if entry[0]), key=lambda entry: -entry[0])
    parts = [f"{name!r} in {wording.count(rows, 'row')}{detail}" for rows, name, detail in counts[:NOTED_COLUMNS]]
    parts += [wording.count(len(counts) - NOTED_COLUMNS, "more column")] if counts[NOTED_COLUMNS:] else []
    return counts[0][0] if counts else 0, f"{title}: {wording.listing(parts)}."
