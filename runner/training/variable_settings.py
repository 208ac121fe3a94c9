"""Holds dropout rates, penalties, the weight decay and a schedule's numbers in variables.

Tracing would bake them into a program as constants. As variables, another value compiles nothing.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras.src.backend.tensorflow.random import _cast_seed

from runner.recipe import SCHEDULE_NUMBERS, Recipe
from runner.training.optimizers import innermost, make_optimizer

_PENALTIES = (keras.regularizers.L1, keras.regularizers.L2, keras.regularizers.L1L2)


class VariableSettings:
    def __init__(self, model: Any, optimizer: Any) -> None:
        """Changes the model and the optimizer, which can then no longer be saved."""
        self._variables: list[Any] = []
        for layer in _dropouts(model):
            layer.call = _dropout(self._variable(), layer.seed_generator)
        for weight in _penalised(model):
            factors = {name: self._variable() for name in _factors(weight.regularizer)}
            weight.regularizer = _Penalty(factors)
        for owner, name in _attributes(optimizer):
            vars(owner)[name] = self._variable()

    def assign(self, values: Sequence[float]) -> None:
        """`values` are `of_model` and then `of_optimizer`, of those that differ from the template only in them."""
        for variable, value in zip(self._variables, values, strict=True):
            variable.assign(np.float32(value), read_value=False)

    def _variable(self) -> Any:
        self._variables.append(tf.Variable(0.0, trainable=False))
        return self._variables[-1]


def of_model(model: Any) -> list[float]:
    penalties = (weight.regularizer for weight in _penalised(model))
    return [*(layer.rate for layer in _dropouts(model)), *(v for each in penalties for v in _factors(each).values())]


@lru_cache  # a trial's seeds and folds would each make the optimizer again
def of_optimizer(recipe: Recipe) -> list[float]:
    return [getattr(owner, name) for owner, name in _attributes(make_optimizer(recipe))]


def _dropouts(model: Any) -> list[Any]:
    plain = (layer for layer in model.layers if type(layer) is keras.layers.Dropout)
    return [layer for layer in plain if layer.rate < 1 and layer.noise_shape is None and layer.seed is None]


def _dropout(rate: Any, seeds: Any) -> Any:
    def call(inputs: Any, training: bool = False) -> Any:
        if not training:
            return inputs
        return tf.nn.experimental.stateless_dropout(inputs, tf.cast(rate, inputs.dtype), _cast_seed(seeds.next()))

    return call


def _penalised(model: Any) -> list[Any]:
    return [weight for weight in model.weights if type(weight.regularizer) in _PENALTIES]


def _factors(penalty: Any) -> dict[str, float]:
    return {name: getattr(penalty, name) for name in ("l1", "l2") if hasattr(penalty, name)}


class _Penalty(keras.regularizers.Regularizer):
    def __init__(self, factors: dict[str, Any]) -> None:
        self._factors = factors

    def __call__(self, x: Any) -> Any:
        sizes = {"l1": tf.abs, "l2": tf.square}
        return sum(tf.cast(factor, x.dtype) * tf.reduce_sum(sizes[name](x)) for name, factor in self._factors.items())


def _attributes(optimizer: Any) -> list[tuple[Any, str]]:
    optimizer = innermost(optimizer)
    found = [(optimizer, "weight_decay"), *((optimizer._learning_rate, name) for name in SCHEDULE_NUMBERS)]
    return [(owner, name) for owner, name in found if getattr(owner, name, None) is not None]
