"""Reads the columns of another table in the way that those of the training table were read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from runner import wording
from runner.data.encoding import Spec
from runner.errors import InputError
from runner.tables.problems import Problems
from runner.tables.table import MISSING_MARKERS, Reading, Table, folded
from runner.tables.variables import ColumnReader, Variable


def reading_for(
    inputs: Mapping[str, Any], specs: Sequence[Spec], as_text: Sequence[str], encoding: str | None, sheet: str | None
) -> Reading:
    """How to read a table to predict on. If the training table had no header, it may lack one, and the targets too."""
    header, targets = inputs.get("header", []), set(map(folded, inputs["targets"]))
    return Reading(
        wanted=[spec["name"] for spec in specs],
        as_text=[*as_text, *(spec["name"] for spec in specs if spec["kind"] == "category")],
        encoding=encoding or inputs["encoding"],
        sheet=sheet,
        missing=inputs["missing"],
        usual_decimal=inputs["decimal"],
        usual_sheet=inputs.get("sheet"),
        usual_columns=[header, [name for name in header if folded(name) not in targets]] if header else [],
        predicting=True,
    )


def read_variables(table: Table, specs: Sequence[Spec], missing: Sequence[str]) -> list[Variable]:
    """The columns that `specs` describe, or one error that lists all that is wrong with them."""
    _require_columns(table, [spec["name"] for spec in specs])
    problems, variables = Problems(table.ragged), []
    for spec in specs:
        with problems.gathered():
            variables.append(read_variable(table, spec, missing))
    problems.check()
    return variables


def _require_columns(table: Table, names: Sequence[str]) -> None:
    if absent := [name for name in names if not table.matches(name)]:
        raise InputError(
            f"{table.source}: the model needs {wording.count(len(absent), 'column')} that the table lacks: "
            f"{', '.join(map(repr, absent))}. It has {', '.join(map(repr, table.names[:20]))}.",
        )


def read_variable(table: Table, spec: Spec, missing: Sequence[str]) -> Variable:
    """The column that `spec` describes. A level that training knows in another spelling gets that spelling."""
    not_missing = [level for level in spec.get("levels", ()) if level.lower() in MISSING_MARKERS]
    reader = ColumnReader(table, table.find(spec["name"]), missing, spec.get("dayfirst"), not_missing)
    shape, expected = reader.cells.shape[1:], tuple(spec.get("shape", ()))
    if shape != expected:
        raise InputError(f"{table.source}: rows have shape {shape}, and the model takes {expected}.")
    variable = reader.read(spec["kind"], spec.get("unit"))
    if variable.kind != "category":
        return variable
    known, alike = set(spec["levels"]), {loosely(level): level for level in spec["levels"]}
    levels = (level if level in known else alike.get(loosely(level), level) for level in variable.levels)
    return replace(variable, levels=tuple(levels))


def loosely(level: str) -> str:
    """The level without its letter case, or the leading zeros that a spreadsheet drops."""
    return level.lstrip("0") if level.isdecimal() else level.casefold()
