"""A model's summary and picture."""

import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest import mock

import keras
from keras.src.utils import model_visualization

from runner.imports import hidden

MAX_DRAWN = 150  # layers: beyond that a picture is too tall for PNG readers at full resolution


def describe(model: Any, expand: bool = True) -> tuple[str, bytes | None]:
    """The picture is None without a Graphviz that works. `expand` shows the layers of nested models too."""
    parts: list[str] = []
    model.summary(line_length=78, expand_nested=expand, print_fn=lambda text, **_: parts.append(text))
    with suppress(AssertionError, ImportError, OSError):  # how pydot and Keras say that `dot` is missing or failed
        return "\n".join(parts), _picture(model, expand)
    return "\n".join(parts), None


def _picture(model: Any, expand: bool) -> bytes:
    dpi = max(12, int(96 * min(1, MAX_DRAWN / max(1, len(model.layers)))))
    shown: dict[str, Any] = dict.fromkeys(("show_shapes", "show_layer_names", "show_layer_activations"), True)
    if not expand and any(isinstance(layer, keras.Model) for layer in model.layers):
        shown = {"show_layer_names": True, "rankdir": "LR"}  # the members of a mean, one below the other
    # `plot_model` would first try `dot` on an empty graph, and afterwards import IPython to show the picture.
    untried = mock.patch.object(model_visualization, "check_graphviz", return_value=True)
    with tempfile.TemporaryDirectory() as folder, untried, hidden("IPython"):
        path = Path(folder, "model.png")
        keras.utils.plot_model(model, str(path), dpi=dpi, expand_nested=expand, **shown)
        return path.read_bytes()
