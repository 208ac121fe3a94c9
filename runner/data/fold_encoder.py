"""Encodes and scales the rows of each fold. All folds of a table get the same inputs, so they share a program."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from runner.arrays import Array
from runner.config.data import DataSettings
from runner.data.embedding_inputs import embedding_specs, table_layout
from runner.data.encoding import (
    Spec,
    encode_rows,
    identity,
    input_names,
    input_scaling,
    inputs_json,
    learn,
    standardise,
    widen,
)
from runner.data.roles import Selection
from runner.folds import CURVE_POINTS, Fold, Rows, Scaling
from runner.tables.variables import Variable


class FoldEncoder:
    """Builds folds. The levels, date parts and missing values of the `listed` rows decide which inputs there are.

    Shuffled folds share their fills too, so that their models can be averaged. Folds that are `chained` in time take
    theirs from their own rows, since later rows are their future. `how_read` goes into inputs.json as it is.
    """

    def __init__(
        self,
        data: Selection,
        settings: DataSettings,
        listed: Array,
        chained: bool,
        embeds: bool,
        how_read: Mapping[str, Any],
    ) -> None:
        self._data, self._settings, self._listed, self._chained = data, settings, listed, chained
        self._embeds, self._how_read = embeds and data.features[0].kind != "array", how_read

    def input_names(self) -> list[str]:
        rows = self._listed  # any one of them tells the name of a plain number's input
        features = self._data.one_hot_or_numeric
        specs = [learn(f, rows if f.kind in ("category", "date") or f.needs_origin else rows[:1]) for f in features]
        return [name for spec in specs for name in input_names(spec)]

    def adds_inputs(self, train: Array) -> bool:
        """Whether the listed rows have a level, a date part or a flag that these rows lack."""
        features = [feature for feature in self._data.one_hot_or_numeric if feature.kind in ("category", "date")]
        if any(widen(own := learn(feature, train), learn(feature, self._listed)) != own for feature in features):
            return True
        return self._embeds and embedding_specs(self._data.features, train) != self._embedding_specs

    def fold(self, train: Array, validation: Array, second_half: Array | None) -> Fold:
        features, settings, task = self._data.one_hot_or_numeric, self._settings, self._data.task
        specs = self._shared_specs
        if self._chained:
            specs = [widen(learn(feature, train), shared) for feature, shared in zip(features, specs, strict=True)]
        y = np.log1p(self._data.y[train]) if settings.transform else self._data.y[train]
        y_scaling = standardise(y) if settings.scale and not task.classes else identity(y.shape[1])
        y_scaling, grid = replace(y_scaling, log=bool(settings.transform)), None
        if [f.kind for f in self._data.features] == ["number"] and not task.classes and len(task.targets) == 1:
            seen = learn(features[0], np.concatenate([train, validation]))["range"]
            grid = np.linspace(seen[0], seen[1], CURVE_POINTS) - specs[0].get("origin", 0)

        def encoded(specs: Sequence[Spec]) -> Fold:
            x_scaling = input_scaling(specs, self._variables(specs), train, settings.scale)
            parts = [self.rows(specs, rows, x_scaling) for rows in (train, validation)]
            inputs = inputs_json(task, specs, self._how_read)
            return Fold(task, parts[0], parts[1], x_scaling, y_scaling, inputs, grid, None, second_half)

        plain = encoded(specs)
        if not self._embeds:
            return plain
        added = self._embedding_specs
        if self._chained:
            pairs = zip(added, self._variables(added), strict=True)
            added = [widen(learn(feature, train), spec) if spec["kind"] == "code" else spec for spec, feature in pairs]
        embedded = encoded([*specs, *added]) if added else plain
        inputs = {**embedded.inputs, "features": [feature.name for feature in self._data.features]}
        return replace(plain, embedded=replace(embedded, inputs=inputs, layout=table_layout([*specs, *added])))

    def rows(self, specs: Sequence[Spec], rows: Array, scaling: Scaling | None) -> Rows:
        x, weight = encode_rows(specs, self._variables(specs), rows, scaling), self._data.weight
        return Rows(x, self._data.y[rows], None if weight is None else weight[rows])

    def _variables(self, specs: Sequence[Spec]) -> list[Variable]:
        named = {feature.name: feature for feature in self._data.features}
        return [named[spec["name"]] for spec in specs]

    @cached_property
    def _shared_specs(self) -> list[Spec]:
        return [learn(feature, self._listed) for feature in self._data.one_hot_or_numeric]

    @cached_property
    def _embedding_specs(self) -> list[Spec]:
        return embedding_specs(self._data.features, self._listed)
