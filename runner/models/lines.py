"""Models that are straight lines, and their coefficients."""

from collections.abc import Sequence
from typing import Any

import keras

from runner.dataset import Array, Frame
from runner.models import networks

_NO_EFFECT = (keras.layers.InputLayer, keras.layers.Dropout, keras.layers.Flatten)


def is_linear(model: Any, frame: Frame) -> bool:
    """Whether the model is a chain of Dense layers without activations, from a vector to one number."""
    if frame.task.classes or not frame.task.outputs == len(frame.shape) == 1 or not networks.steps(model):
        return False
    listed = isinstance(model, keras.Sequential)
    return all(
        type(step) is keras.layers.Dense
        and step.activation is keras.activations.linear
        and (listed or len(step._inbound_nodes) == 1)
        for step in networks.steps(model)
        if type(step) not in _NO_EFFECT
    )


def coefficients(trained: Sequence[Array], frame: Frame) -> list[float]:
    """A linear model's weight for each input and then its intercept, in the data's own units."""
    x, y = frame.x_scaling, frame.y_scaling
    slopes, intercept = trained[0] / x.scale[:, None], -(x.mean / x.scale) @ trained[0]
    for values in trained[1:]:
        slopes, intercept = (slopes, intercept + values) if values.ndim == 1 else (slopes @ values, intercept @ values)
    return [*(slopes[:, 0] * y.scale).tolist(), y.undo(intercept).item()]
