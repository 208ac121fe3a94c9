"""A model's summary and picture."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import keras

MAX_DRAWN = 150  # layers: beyond that a picture is too tall for PNG readers at full resolution


def describe(model: Any) -> tuple[str, bytes | None]:
    """The picture is None without Graphviz."""
    return summary(model), _picture(model) if shutil.which("dot") else None


def summary(model: Any) -> str:
    parts: list[str] = []
    model.summary(line_length=78, expand_nested=True, print_fn=lambda text, **_: parts.append(text))
    return "\n".join(parts)


def _picture(model: Any) -> bytes:
    dpi = max(12, int(96 * min(1, MAX_DRAWN / max(1, len(model.layers)))))
    shown = dict.fromkeys(("show_shapes", "show_layer_names", "show_layer_activations", "expand_nested"), True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.png")
        keras.utils.plot_model(model, str(path), dpi=dpi, **shown)
        return path.read_bytes()
