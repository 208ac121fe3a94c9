"""The model as it is saved: the trained layers, with the scaling folded into their weights or added around them."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from runner.dataset import Array, Frame, Scaling
from runner.models import networks
from runner.recipe import Network

# Multiplying before subtracting the mean loses about log10(mean / deviation) of float32's seven digits.
MAX_OFFSET = 1000


class Shipment:
    """`model` is what gets saved. Unless `whole`, the layers are wired anew with stock classes, as .h5 needs."""

    def __init__(self, network: Network, frame: Frame, activation: str, whole: bool = False) -> None:
        self.frame = frame
        self.core = networks.build(network, frame, 0)
        first, last = _ends(self.core)
        fold_x = not frame.x_scaling.identity and _takes_scaling(first) and not _far(frame.x_scaling)
        fold_y = not frame.y_scaling.identity and _takes_scaling(last) and last.activation is keras.activations.linear
        self._first = self._kernel_place(first) if fold_x else None
        self._last = self._kernel_place(last) if fold_y else None
        before = [] if fold_x else _scaling_layers(frame.x_scaling)
        after = [] if activation == "linear" else [keras.layers.Activation(activation, name="probabilities")]
        if not fold_y and not frame.y_scaling.identity:
            after.append(_rescaling(frame.y_scaling.scale, frame.y_scaling.mean, "target_units"))
        self.model = self._wire(before, after, whole)

    def weights(self, trained: Sequence[Array]) -> list[Array]:
        """The values of `core.weights`, from those of the model that trained on scaled rows."""
        values, x, y = list(trained), self.frame.x_scaling, self.frame.y_scaling
        if (i := self._first) is not None:
            values[i], values[i + 1] = values[i] / x.scale[:, None], values[i + 1] - (x.mean / x.scale) @ values[i]
        if (i := self._last) is not None:
            values[i], values[i + 1] = values[i] * y.scale, y.undo(values[i + 1])
        return [value.astype(like.dtype, copy=False) for value, like in zip(values, trained, strict=True)]

    def _kernel_place(self, dense: Any) -> int:
        return [id(weight) for weight in self.core.weights].index(id(dense.kernel))

    def _wire(self, before: list[Any], after: list[Any], whole: bool) -> Any:
        core = self.core
        if not before and not after and (whole or type(core).__module__.startswith("keras.")):
            return core
        x = rows = keras.Input(self.frame.shape, name="input")
        if isinstance(core, keras.Sequential) and networks.steps(core) and not whole:
            return keras.Sequential([rows, *before, *core.layers, *after], name="model")
        # A functional model's `call` would add a conversion that .h5 cannot hold.
        for step in (
            *before,
            core if whole else core._run_through_graph if networks.steps(core) else core.call,
            *after,
        ):
            x = step(x)
        return keras.Model(rows, x, name="model")


def _ends(model: Any) -> tuple[Any, ...]:
    """The one layer that reads the input and the one that makes the output, if each is used once."""
    if not networks.steps(model):
        return None, None
    if isinstance(model, keras.Sequential):
        ends = model.layers[0], model.layers[-1]
        return tuple(layer if model.layers.count(layer) == 1 else None for layer in ends)
    readers = [node.operation for node in model.layers[0]._outbound_nodes]
    ends = readers[0] if len(readers) == 1 else None, model.operations[-1]
    return tuple(layer if layer and len(layer._inbound_nodes) == 1 else None for layer in ends)


def _takes_scaling(layer: Any) -> bool:
    """Sixteen bits keep two or three digits: enough for standardised numbers, but not for a year or a price."""
    plain = type(layer) is keras.layers.Dense and layer.use_bias and len(layer.weights) == 2
    return plain and layer.compute_dtype in ("float32", "float64")


def _far(scaling: Scaling) -> bool:
    return bool((np.abs(scaling.mean) > MAX_OFFSET * scaling.scale).any())


def _scaling_layers(scaling: Scaling) -> list[Any]:
    if scaling.identity:
        return []
    shift = scaling.mean.astype(np.float32) * _far(scaling)
    centre = [_rescaling(np.ones_like(shift), -shift, "centre")] if _far(scaling) else []
    return [*centre, _rescaling(1 / scaling.scale, (shift - scaling.mean) / scaling.scale, "standardise")]


def _rescaling(scale: Array, offset: Array, name: str) -> Any:
    return keras.layers.Rescaling(scale.tolist(), offset.tolist(), name=name)
