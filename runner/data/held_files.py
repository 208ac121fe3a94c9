"""Adds the rows of `data.validation: FILE` and `data.test: FILE` to those of the main table.

The main table alone decides the kinds of the columns, the levels and the classes.
"""

from dataclasses import replace

import numpy as np

from runner.arrays import Array
from runner.config.data import DataSettings
from runner.data.encoding import Spec, level_slots
from runner.data.extremes import refuse_extremes
from runner.data.labelled_rows import class_numbers, require_targets
from runner.data.new_tables import read_variables
from runner.data.roles import Selection, row_groups
from runner.data.targets import rows_with_targets
from runner.data.weights import row_weights
from runner.errors import InputError
from runner.tables.sources import read_file
from runner.tables.table import Reading, Table, folded
from runner.tables.variables import Variable


def add_held_files(data: Selection, settings: DataSettings, decimal: str | None) -> Selection:
    """`data` with the rows of those files at its end. `decimal` is the decimal mark of the main table."""
    columns = [*data.targets, *data.features, *data.group_columns]
    reading = Reading(
        wanted=[column.name for column in columns],
        as_text=[column.name for column in columns if column.kind == "category"],
        encoding=settings.encoding,
        missing=settings.missing,
        usual_decimal=decimal,
        usual_sheet=settings.sheet,
        usual_columns=[settings.columns] if settings.columns else [],
    )
    for role, path in settings.held_files.items():
        if data.features[0].kind == "array":
            raise InputError("a table cannot hold rows of three or more axes. Give a share.", ("data", role))
        try:
            data = _add(data, read_file(path, reading), role, settings)
        except InputError as error:
            raise InputError(str(error), ("data", role) if error.key in ((), ("data", "path")) else error.key) from None
    return data


def _add(data: Selection, table: Table, role: str, settings: DataSettings) -> Selection:
    key = ("data", role)
    require_targets(table, data.task.targets, key)
    specs = [_spec(column) for column in (*data.targets, *data.features, *data.group_columns)]
    specs += [{"name": settings.weight, "kind": "number"}] if settings.weight else []
    read = iter(read_variables(table, specs, settings.missing))
    targets, features, groups = ([next(read) for _ in own] for own in (data.targets, data.features, data.group_columns))
    kept = rows_with_targets(table, targets, key)
    for variable in (*targets, *features):
        if folded(variable.name) not in map(folded, settings.extreme):
            refuse_extremes(table, variable, kept)
    y = [class_numbers(table, targets[0], data.task.classes, key)] if data.task.classes else [t.values for t in targets]
    features = [_joined(own, more, kept) for own, more in zip(data.features, features, strict=True)]
    groups = [
        _joined(_with_levels(own, more), more, kept) for own, more in zip(data.group_columns, groups, strict=True)
    ]
    return replace(
        data,
        y=np.concatenate([data.y, np.column_stack(y)[kept]]),
        features=features,
        group_columns=groups,
        groups=row_groups(groups, features) if settings.group else None,
        kept=np.append(data.kept, kept),
        lines=np.append(data.lines, table.places(kept)),
        weight=None if data.weight is None else np.append(data.weight, row_weights(table, next(read), kept)),
        dropped=data.dropped + table.rows - len(kept),
        notes=[*data.notes, *(f"{table.source}: {note}" for note in table.notes)],
        from_files={**data.from_files, role: len(data.y) + np.arange(len(kept))},
    )


def _spec(variable: Variable) -> Spec:
    return {name: getattr(variable, name) for name in ("name", "kind", "levels", "unit", "dayfirst")}


def _with_levels(own: Variable, more: Variable) -> Variable:
    return replace(own, levels=tuple(dict.fromkeys((*own.levels, *more.levels))))


def _joined(own: Variable, more: Variable, kept: Array) -> Variable:
    """A level that `own` lacks counts as missing, which is encoded as an unseen level is."""
    values = level_slots(_spec(own), more)[more.values[kept]] if own.kind == "category" else more.values[kept]
    return replace(own, values=np.concatenate([own.values, values.astype(own.values.dtype)]))
