"""The values that a newly built model and its optimizer would have, to reset a compiled model with."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from runner.arrays import Array
from runner.folds import Frame
from runner.models import networks
from runner.recipe import Network, Recipe
from runner.training import variable_settings
from runner.training.optimizers import optimizer_for


class Start(NamedTuple):
    values: list[Array]  # of the model's variables, dropout's seed state among them, and then the optimizer's
    shapes: list[tuple[int, ...]]  # of the weights
    settings: list[float]  # `variable_settings.of_model`


class StartValues:
    def __init__(self, model: Any, optimizer: Any, recipe: Recipe, frame: Frame, is_template: bool) -> None:
        """`model` is the recipe's network, just built with seed 0."""
        self._model, self._recipe, self._frame, self._is_template = model, recipe, frame, is_template
        self._variables = [*model.variables, *optimizer.variables]
        self._first = self._start(model, values_of(self._variables))
        self.get = lru_cache(int(np.clip(2_000_000 // max(1, networks.size(model)), 1, 128)))(self._get)

    def _get(self, network: Network, seed: int) -> Start:
        if not seed and network == self._recipe.network:
            return self._first
        twin = networks.build(network, self._frame, seed)
        variables = twin.variables
        if self._is_template:  # Dropout(0) has no seed state
            variables = [
                v for a, b in zip(twin.layers, self._model.layers, strict=True) for v in a.variables or b.variables
            ]
        state = self._first.values[len(self._model.variables) :]  # of the optimizer
        # Most optimizers start with zeros. Others copy the weights, which depend on the seed.
        if any(values.any() for values in state if values.ndim):
            state = values_of(optimizer_for(twin, self._recipe).variables)
        seeded = [*values_of(variables), *state]
        # An adapted layer, such as Normalization, computes with copies of its variables that tracing bakes in.
        adapted = {id(v) for x in self._model._flatten_layers() if hasattr(x, "finalize_state") for v in x.variables}
        all_values = zip(self._variables, self._first.values, seeded, strict=True)
        return self._start(twin, [ours if id(variable) in adapted else theirs for variable, ours, theirs in all_values])

    def _start(self, model: Any, values: list[Array]) -> Start:
        settings = variable_settings.of_model(model) if self._is_template else []
        return Start(values, [tuple(weight.shape) for weight in model.weights], settings)


def values_of(variables: Sequence[Any]) -> list[Array]:
    return [np.asarray(variable.numpy()) for variable in variables]
