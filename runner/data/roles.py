"""Which columns are targets, features and groups, and why the others are left out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from runner.arrays import Array
from runner.config.data import DataSettings, listed
from runner.data.columns import (
    EMPTY,
    ID_NAME,
    MAX_EMBEDDED_LEVELS,
    MAX_LEVELS,
    Column,
    check_features,
    describe,
    too_wide_for_one_hot,
    why_unusable,
)
from runner.data.encoding import needs_origin
from runner.data.extremes import refuse_extremes
from runner.data.levels import merge_letter_case
from runner.data.repeats import row_keys
from runner.data.series import holds_numeric_dates
from runner.data.targets import read_targets, with_rare_class_last
from runner.data.weights import row_weights
from runner.errors import InputError
from runner.folds import Task
from runner.tables.problems import Problems
from runner.tables.table import Table
from runner.tables.variables import ColumnReader, Kind, Variable

Named = dict[str, list[int]]  # the columns that each key of `data` names

REPEATS = "repeats"
EXCLUSIVE = (  # pairs of keys that cannot name the same column
    ("target", "features"),
    ("target", "drop"),
    ("features", "drop"),
    ("target", "weight"),
    ("features", "weight"),
)


@dataclass(frozen=True)
class Selection:
    """The columns in use, cut down to the rows that have a target."""

    task: Task
    targets: Sequence[Variable]  # as they were read, with all rows of the main table
    y: Array  # float64 (rows, targets), or (rows, 1) class numbers
    features: Sequence[Variable]
    code_only: Sequence[str]  # the features with so many levels that only `TableEmbedding` gets them
    group_columns: Sequence[Variable]
    groups: Array | None  # numbered in order of appearance
    weight: Array | None
    kept: Array  # the rows' positions in their table
    lines: Array  # the rows' lines in their file, or else their numbers from 1
    dropped: int  # the number of rows without a target
    columns: tuple[Column, ...]
    dates: Sequence[Variable]  # the main table's dates, features or not, including those stored as numbers
    notes: Sequence[str]  # on how the tables were read
    from_files: Mapping[str, Array] = field(default_factory=dict)  # the last rows: those of `validation` and `test`

    @property
    def one_hot_or_numeric(self) -> list[Variable]:
        """The features that every network gets."""
        return [feature for feature in self.features if feature.name not in self.code_only]

    @property
    def own_rows(self) -> int:
        """How many rows come from the main table."""
        return len(self.y) - sum(map(len, self.from_files.values()))


def select(table: Table, settings: DataSettings, embeds: bool, rare_class_last: bool) -> Selection:
    """Empties `table` as it goes, so that a large one is not held twice."""
    problems = Problems(table.ragged)
    with problems.gathered():
        read = _ReadColumns(table, settings, embeds, problems)
    problems.check()
    task, targets = with_rare_class_last(read.task, read.targets) if rare_class_last else (read.task, read.targets)
    named, columns, kept, found = read.named, read.columns, read.kept, read.candidates
    chosen = [i for i in named["features"] or found if columns[i].role == "feature"]
    if not chosen:  # the last feature is never dropped
        chosen = [i for i in found if columns[i].detail != EMPTY][-1:]
        columns |= {i: describe(found[i], "feature") for i in chosen}
    features = [found[i] for i in chosen]
    code_only = [feature.name for feature in features if embeds and too_wide_for_one_hot(feature)]
    check_features(table, features, code_only)
    return Selection(
        task=task,
        targets=targets,
        y=np.column_stack([target.values[kept] for target in targets]).astype(np.float64),
        features=features,
        code_only=code_only,
        group_columns=read.group_columns,
        groups=row_groups(read.group_columns, features) if settings.group else None,
        weight=read.weight,
        kept=kept,
        lines=table.places(kept),
        dropped=table.rows - len(kept),
        columns=tuple(columns[i] for i in sorted(columns)),
        dates=read.dates,
        notes=table.notes,
    )


class _ReadColumns:
    """Reads every column of a table. What is wrong with one goes to `problems`, and the others are still read."""

    def __init__(self, table: Table, settings: DataSettings, embeds: bool, problems: Problems) -> None:
        self._table, self._settings, self.named = table, settings, _named_columns(table, settings)
        self.kept: Array = np.arange(table.rows)  # until the targets are read
        self.weight: Array | None = None
        self.columns: dict[int, Column] = {}
        self.candidates: dict[int, Variable] = {}  # the columns that the config allows as features
        self.dates: list[Variable] = []
        with problems.gathered():
            self._read_targets()
        for i in self.named["weight"]:
            with problems.gathered():
                weights = self._reader(i).read("number")
                self.weight, self.columns[i] = row_weights(table, weights, self.kept), describe(weights, "weight")
        self.group_columns = [_compact(self._reader(i).read("category"), self.kept) for i in self.named["group"]]
        most_levels = MAX_EMBEDDED_LEVELS if embeds else MAX_LEVELS
        for i in sorted(set(range(len(table.names))) - {*self.named["target"], *self.named["weight"]}):
            with problems.gathered():
                self._read_other(i, most_levels)
            table.cells[i] = None

    def _reader(self, index: int) -> ColumnReader:
        settings = self._settings
        return ColumnReader(self._table, index, settings.missing, settings.dayfirst, settings.not_missing)

    def _read_other(self, index: int, most_levels: int) -> None:
        """Read a column that is neither a target nor the weight."""
        reader, named = self._reader(index), self.named
        kind = "category" if index in named["categorical"] else reader.kind()
        if _ruled_out(index, named):
            variable, self.columns[index] = _read_ruled_out(reader, kind, index, named, most_levels)
        else:
            variable, self.columns[index] = _read_candidate(reader, kind, index, named, most_levels)
            if self.columns[index].role == "feature" and index not in named["extreme"]:
                refuse_extremes(self._table, variable, self.kept)
            self.candidates[index] = _compact(variable, self.kept)
        if variable.kind == "date" or holds_numeric_dates(variable):
            self.dates.append(replace(variable, values=variable.values[self.kept].astype(np.float64, copy=False)))

    def _read_targets(self) -> None:
        places = self.named["target"]
        readers, categorical = [self._reader(i) for i in places], bool(set(places) & set(self.named["categorical"]))
        self.task, self.targets, self.kept = read_targets(readers, self._settings.task, categorical)
        for i, target in zip(places, self.targets, strict=True):
            self.columns[i] = describe(target, "target")
            if i not in self.named["extreme"]:
                refuse_extremes(self._table, target, self.kept)


def row_groups(group_columns: Sequence[Variable], features: Sequence[Variable]) -> Array:
    """A number for each row, shared by rows that agree in the group columns or, without any, in all features."""
    return np.asarray(pd.factorize(row_keys(column.values for column in group_columns or features))[0])


def _named_columns(table: Table, settings: DataSettings) -> Named:
    named = {}
    for key in ("target", "features", "drop", "group", "categorical", "extreme", "weight"):
        names = listed(getattr(settings, key) or ())
        if key == "group" and REPEATS in names and not table.matches(REPEATS):
            if len(names) > 1:
                raise InputError(f"`{REPEATS}` cannot be combined with columns.", ("data", key))
            names = ()
        named[key] = list(dict.fromkeys(table.find(name, ("data", key)) for name in names))
    for first, second in EXCLUSIVE:
        if both := set(named[first]) & set(named[second]):
            message = f"{table.names[min(both)]!r} is in both `data.{first}` and `data.{second}`. Remove one."
            raise InputError(message, ("data", second))
    return named


def _ruled_out(index: int, named: Named) -> bool:
    return index not in named["features"] and bool(named["features"] or index in named["drop"] + named["group"])


def _read_ruled_out(
    reader: ColumnReader, kind: Kind, index: int, named: Named, most_levels: int
) -> tuple[Variable, Column]:
    """Read a column that the config rules out. Nothing in it stops a sweep."""
    variable = _read_or_text(reader, kind)
    if index in named["group"]:
        return variable, describe(variable, "group")
    reason = "in `data.drop`" if index in named["drop"] else "not in `data.features`"
    return variable, describe(variable, "left out", why_unusable(variable, most_levels) or reason)


def _read_candidate(
    reader: ColumnReader, kind: Kind, index: int, named: Named, most_levels: int
) -> tuple[Variable, Column]:
    """Read a column that may be a feature. One that the config names always is."""
    asked, categorical = index in named["features"], index in named["categorical"]
    variable = _read_or_text(reader, kind) if ID_NAME.fullmatch(reader.name) and not asked else reader.read(kind)
    variable = variable if categorical else merge_letter_case(variable)
    reason = "" if asked or categorical else why_unusable(variable, most_levels)
    return variable, describe(variable, "left out" if reason else "feature", reason)


def _read_or_text(reader: ColumnReader, kind: Kind) -> Variable:
    try:
        return reader.read(kind)
    except InputError:
        return reader.read("category")


def _compact(variable: Variable, kept: Array) -> Variable:
    """Keep only these rows, and give equal values equal bytes."""
    values = variable.values if len(kept) == len(variable.values) else variable.values[kept]
    origin = needs_origin(replace(variable, values=values))
    if variable.kind != "category":
        values = np.add(values, 0.0, dtype=np.float64 if origin or variable.kind == "date" else np.float32)  # no -0.0
        values[np.isnan(values)] = np.nan
    return replace(variable, values=values, needs_origin=origin)
