"""Loads a config's data as a Dataset, which splits and encodes on demand."""

import hashlib
from collections.abc import Mapping
from functools import cached_property
from importlib.metadata import version
from typing import Any, Literal
from weakref import WeakValueDictionary

import numpy as np
import pandas as pd

from runner.arrays import Array
from runner.config.data import DataSettings
from runner.data import leaks
from runner.data.constant_inputs import may_be_constant
from runner.data.encoding import standardise
from runner.data.fold_encoder import FoldEncoder
from runner.data.held_files import add_held_files
from runner.data.notes import table_notes
from runner.data.repeats import find_copies
from runner.data.roles import Selection, select
from runner.data.row_hashes import row_hashes
from runner.data.series import Series, find_series
from runner.data.splits import Split, Strategy, choose_strategy, split_data
from runner.errors import InputError
from runner.folds import Fold, Rows, is_far
from runner.records import FINAL, DataFacts, digest
from runner.tables.sources import read_arrays, read_file, read_frame
from runner.tables.table import Reading, Table


def load(
    settings: DataSettings,
    supplied: object = None,
    earlier: DataFacts | None = None,
    embeds: bool = False,
    rare_class_last: bool = False,
) -> Dataset:
    """Read `settings.path`, or else the DataFrame or `(x, y)` pair supplied.

    `earlier` are the stored facts, if any. If their fingerprint still holds, `facts` need not make the split.
    `embeds` says that a network starts with `TableEmbedding`, which takes categories with any number of levels.
    `rare_class_last` says that trials rank by a metric of the positive class, which is the second of two.
    """
    table, settings = _read(settings, supplied)
    if not settings.target:
        message = f"name the column to predict in `data.target`. There are: {', '.join(table.names[:20])}."
        raise InputError(message, ("data", "target"))
    if not table.rows:
        raise InputError(f"{table.source}: there are no rows of data.", ("data", "path"))
    data = select(table, settings, embeds, rare_class_last)
    data = add_held_files(data, settings, table.decimal)
    how_read = {"missing": list(settings.missing), "decimal": table.decimal, "encoding": settings.encoding}
    optional = {"weight": settings.weight, "sheet": settings.sheet, "header": list(settings.columns)}
    how_read |= {name: value for name, value in optional.items() if value}
    return Dataset(data, table.source, how_read, settings, earlier, embeds)


def _read(settings: DataSettings, supplied: object) -> tuple[Table, DataSettings]:
    """The table, and the settings with the names that the targets of a pair of arrays got."""
    reading = Reading(
        wanted=settings.target,
        as_text=settings.categorical + settings.group,
        encoding=settings.encoding,
        sheet=settings.sheet,
        decimal=settings.decimal,
        columns=settings.columns,
        missing=settings.missing,
    )
    if isinstance(supplied, tuple | list) and len(supplied) == 2:
        table, targets = read_arrays(supplied[0], supplied[1], reading)
        settings = settings.model_copy(update={"target": tuple(targets)})
    elif isinstance(supplied, pd.DataFrame):
        table = read_frame(supplied, reading)
    elif supplied is not None:
        message = f"expected a DataFrame or a pair of arrays (x, y). Got {type(supplied).__name__}."
        raise InputError(message, ("data", "python"))
    elif settings.path:
        table = read_file(settings.path, reading)
    else:
        raise InputError("there is no data. Give `data.path` or `data.python`.", ("data",))
    return table, settings


class Dataset:
    """The usable rows and columns. An impossible split is refused when `facts` or a fold is first asked for."""

    def __init__(
        self,
        data: Selection,
        source: str,
        how_read: Mapping[str, Any],
        settings: DataSettings,
        earlier: DataFacts | None,
        embeds: bool,
    ) -> None:
        self._data, self._source, self._how_read = data, source, how_read
        self._settings, self._earlier, self._embeds = settings, earlier, embeds
        self._in_use = WeakValueDictionary[int, Fold]()
        self.task, self.columns, self.features, self.lines = data.task, data.columns, data.features, data.lines
        self.has_code_only_features = bool(data.code_only)
        if settings.transform and (self.task.classes or data.y.min() < 0):
            found = "holds classes" if self.task.classes else f"goes down to {data.y.min():g}"
            raise InputError(
                f"`log` needs numbers that are never negative, and the target {found}.", ("data", "transform")
            )

    @cached_property
    def facts(self) -> DataFacts:
        data, fingerprint = self._data, self._fingerprint()
        if (earlier := self._earlier) and earlier.fingerprint == fingerprint:
            folds, test_rows, inputs = earlier.folds, earlier.test_rows, earlier.inputs
            found = [note for note in earlier.leaks if leaks.REPEATED in note and self._copies is not None]
        else:
            folds, test_rows = [[len(rows) for rows in fold] for fold in self._split.folds], len(self._split.test)
            inputs = self._encoder.input_names()
            found = [] if self._copies is None else leaks.copy_leaks(self._copies, self._split, bool(data.from_files))
        notes = table_notes(data, folds[0][0], self._strategy, self._settings)
        return DataFacts(
            source=self._settings.python or self._source,
            fingerprint=fingerprint,
            task=self.task.kind,
            targets=list(self.task.targets),
            classes=list(self.task.classes),
            features={feature.name: feature.kind for feature in data.features},
            left_out={column.name: column.detail for column in self.columns if column.role == "left out"},
            inputs=list(inputs),
            rows=len(data.kept),
            split=self._strategy.kind,
            folds=[list(sizes) for sizes in folds],
            test_rows=test_rows,
            notes=[*notes, *leaks.feature_leaks(data), *leaks.group_leaks(data), *found],
            split_reason=self._strategy.reason,
        )

    @cached_property
    def series(self) -> Series | None:
        """What makes the table a dated series, if it is one and `data.split` is left to choose."""
        if self._settings.split != "auto" or self._settings.group:
            return None
        return find_series(self._data.dates, self._data.y[: self._data.own_rows], bool(self.task.classes))

    @cached_property
    def test_key(self) -> str:
        """Equal wherever the same rows of the same target are the test rows, whatever the features and folds."""
        data, share = self._data, self._settings.test_share
        if "test" in data.from_files:
            return digest(_hash(data.y[data.from_files["test"]]))
        return digest(_hash(data.y[: data.own_rows]), share, self._split_key if share else None)

    def fold(self, index: int) -> Fold:
        """`FINAL` is what `best/` trains on: with folds, all but the test rows."""
        index, rest = index if self._settings.folds else 0, self._split.rest
        if not (fold := self._in_use.get(index)):
            train, validation = (rest, rest[:0]) if index == FINAL else self._split.folds[index]
            fold = self._in_use[index] = self._encoder.fold(train, validation, self._second_half(validation))
        return fold

    def test(self, fold: Fold, scaled: bool = True) -> Rows:
        """The test rows, encoded as `fold` does. A saved model takes them unscaled."""
        return self._encoder.rows(fold.inputs["columns"], self._split.test, fold.x_scaling if scaled else None)

    def positions(self, index: int) -> tuple[Array, Array]:
        """A fold's training and validation rows, counted from 0 among all data rows of the table."""
        train, validation = self._split.folds[index]
        return self._data.kept[train], self._data.kept[validation]

    def training_rows(self) -> tuple[Array, list[Array], Array]:
        """A hash of each usable row, and the places among them of each fold's training rows and of a refit's."""
        hashes = row_hashes(self._data.one_hot_or_numeric, self._data.y)
        return hashes, [train for train, _ in self._split.folds], self._split.rest

    def held_targets(self, index: int) -> Array:
        """The `y` of a fold's `held` rows, without encoding the fold."""
        return self._data.y[self._held(index)]

    def held_weights(self, index: int) -> Array | None:
        return None if self._data.weight is None else self._data.weight[self._held(index)]

    def held_lines(self, index: int) -> Array:
        """The line of each of a fold's `held` rows in its file. Where there are no lines, its row, counted from 1."""
        return self._data.lines[self._held(index)]

    def test_lines(self) -> Array:
        return self._data.lines[self._split.test]

    def source_of(self, role: Literal["validation", "test"]) -> str:
        """The table that these rows come from."""
        return str(self._settings.held_files.get(role, self._settings.python or self._source))

    def groups(self, index: int) -> Array | None:
        """The group of each of a fold's `held` rows."""
        return None if self._strategy.groups is None else self._strategy.groups[self._held(index)]

    def _held(self, index: int) -> Array:
        train, validation = self._split.folds[index]
        return validation if len(validation) else train

    @cached_property
    def _split(self) -> Split:
        return split_data(self._data, self._strategy, self._settings)

    @cached_property
    def _copies(self) -> Array | None:
        return self._copies_among(len(self._data.y))

    def _copies_among(self, rows: int) -> Array | None:
        return find_copies([feature.values[:rows] for feature in self.features], self._data.y[:rows])

    @cached_property
    def _strategy(self) -> Strategy:
        copies = None
        if self._settings.split == "auto" and not self._settings.group:
            copies = self._copies_among(self._data.own_rows) if self._data.from_files else self._copies
        return choose_strategy(self._data, self._settings, self.series, copies)

    @cached_property
    def _encoder(self) -> FoldEncoder:
        folds = bool(self._settings.folds)
        listed = self._split.rest if folds else self._split.folds[0][0]
        chained = folds and self._strategy.kind == "ordered"
        return FoldEncoder(self._data, self._settings, listed, chained, self._embeds, self._how_read)

    @cached_property
    def _split_key(self) -> list[object]:
        """What determines the split, apart from the target and the shares."""
        chance = [self.task.kind, self._settings.seed, version("scikit-learn").split(".")[:2]]
        strategy = self._strategy
        if strategy.times is not None:
            return ["time", _hash(strategy.times)]
        groups = None if strategy.groups is None else _hash(strategy.groups)
        return [groups, None if strategy.kind == "ordered" else chance]

    def _fingerprint(self) -> str:
        settings = self._settings
        features = [(f.name, f.kind, f.levels, f.unit, _hash(f.values)) for f in self._data.features]
        shares = settings.folds or settings.validation_share, settings.test_share
        task = self.task.kind, self.task.targets, self.task.classes
        split = any(shares) and self._split_key
        return digest(features, _hash(self._data.y), task, settings.scale, shares, split, *self._encoding_rules())

    def _encoding_rules(self) -> list[str]:
        """The special rules and settings that apply. Only these are hashed, so other tables' stored runs stay valid."""
        settings, features, strategy = self._settings, self._data.features, self._strategy
        rules = ["origins"] if any(feature.needs_origin for feature in features) else []
        rules += ["log"] * bool(settings.transform) + [*self._data.code_only]
        rules += [f"{len(rows)} {role} rows" for role, rows in self._data.from_files.items()]
        if self._data.weight is not None:
            rules.append(_hash(self._data.weight))
        if self._data.from_files and self._data.groups is not None:
            rules.append(_hash(self._data.groups))
        if settings.scale and not self.task.classes and is_far(standardise(self._data.y)):
            rules.append("float64 outputs")
        if settings.folds and strategy.kind != "ordered":
            return [*rules, "equal folds with one encoding"]
        if strategy.kind == "ordered":  # nothing is drawn, and every fold trains on the first one's rows
            first = self._split.folds[0][0]
            constant = may_be_constant(features, first, None, 0)
            if settings.folds and self._encoder.adds_inputs(first):
                rules.append("inputs of later folds")
        else:
            rows = np.arange(len(self._data.y))
            constant = may_be_constant(features, rows, strategy.groups, settings.validation_share + settings.test_share)
        return [*rules, "constant inputs"] if constant else rules

    def _second_half(self, validation: Array) -> Array | None:
        """A mask of half the validation rows, or None if any half will do.

        Rows of one group, or of neighbouring times, have similar errors, so they go into the same half.
        """
        if self._strategy.groups is not None and len(validation):
            return np.asarray(np.unique(self._strategy.groups[validation], return_inverse=True)[1] % 2 == 1)
        ordered = self._strategy.kind == "ordered" and len(validation)
        return np.arange(len(validation)) >= len(validation) / 2 if ordered else None


def _hash(values: Array) -> str:
    return f"{values.shape}{hashlib.sha256(np.ascontiguousarray(values).data).hexdigest()}"
