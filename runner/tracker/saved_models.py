"""Describes a .h5 or .keras file from the JSON inside it. Keras never loads it, so none of its code can run."""

import json
import shutil
import subprocess
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner.records import Model, digest
from runner.tracker.recording import Recording

NAMES = {".h5": "model.h5", ".keras": "model.keras"}
_DRAWN = ("batch_shape", "batch_input_shape", "units", "filters", "kernel_size", "output_dim", "rate", "activation")
_MOST_DRAWN = 1000  # layers
_MOST_JSON = 2**26  # bytes


@dataclass(frozen=True)
class SavedModel:
    model: Model
    graph: str  # in Graphviz's language; empty if it has too many layers to draw
    size: int  # the count of its weights


def read(path: Path) -> SavedModel | None:
    """None for a file that holds only weights, or is no Keras model."""
    try:
        text, size = _keras_contents(path) if zipfile.is_zipfile(path) else _h5_contents(path)
        top = json.loads(text)
        inner = top.get("config") or {}
        layers = (inner if isinstance(inner, list) else inner.get("layers")) or [top]  # a subclass lists none
        lines = [f"{layer['class_name']}({plain_settings(layer.get('config', {}))})" for layer in layers]
        summary = "\n".join([*map(" ".join, map(_label, layers)), f"Weights: {size:,}"])
        graph = _graph(layers, top["class_name"] == "Sequential") if len(layers) <= _MOST_DRAWN else ""
    except OSError, KeyError, ValueError, TypeError, AttributeError, RuntimeError, zipfile.BadZipFile:
        return None
    return SavedModel(Model(lines, summary, "unknown"), graph, size)


def attach(recording: Recording, saved: SavedModel, files: Mapping[str, Path]) -> None:
    """Make it the run's model."""
    picture = recording.store.picture(digest(vars(saved.model)))
    if not picture and saved.graph and shutil.which("dot"):
        picture = subprocess.run(["dot", "-Tpng"], input=saved.graph.encode(), capture_output=True, check=False).stdout
    recording.set_model(saved.model, picture or None, saved.size, files)


def plain_settings(config: Mapping[str, Any]) -> str:
    """`units=8, activation=relu`: those of a layer's settings that are set and are no objects."""
    plain = {key: value for key, value in config.items() if value and not isinstance(value, dict)}
    left_out = ("name", "trainable", "layers", "function")
    return ", ".join(f"{key}={value}" for key, value in plain.items() if key not in left_out)


def _h5_contents(path: Path) -> tuple[str | bytes, int]:
    import h5py

    with h5py.File(path) as file:
        return file.attrs["model_config"], _weights(file["model_weights"])


def _keras_contents(path: Path) -> tuple[bytes, int]:
    import h5py

    with zipfile.ZipFile(path) as archive, archive.open("model.weights.h5") as weights, h5py.File(weights) as file:
        return archive.open("config.json").read(_MOST_JSON), _weights(file, skipped=("optimizer", "metrics"))


def _weights(group: Any, skipped: tuple[str, ...] = ()) -> int:
    sizes: list[int] = []
    group.visititems(lambda name, item: sizes.append(0 if name.startswith(skipped) else getattr(item, "size", 0) or 0))
    return int(sum(sizes))


def _label(layer: Mapping[str, Any]) -> list[str]:
    config = layer.get("config", {})
    shown = ", ".join(f"{key}={config[key]}" for key in _DRAWN if isinstance(config.get(key), str | int | float | list))
    return [f"{config.get('name', '')} ({layer['class_name']})", *[shown] * bool(shown)]


def _graph(layers: list[Any], in_a_row: bool) -> str:
    places = {layer.get("config", {}).get("name"): place for place, layer in enumerate(layers)}
    lines = [f'dpi={max(12, min(96, 96 * 150 // len(layers)))}; node [shape=box, fontname=Helvetica, margin="0.2,0.1"]']
    for place, layer in enumerate(layers):
        label = "\\n".join(map(_quoted, _label(layer)))
        lines.append(f'{place} [label="{label}"]')
        sources = [place - 1] * (place > 0) if in_a_row else _sources(layer.get("inbound_nodes"), places)
        lines += [f"{source} -> {place}" for source in dict.fromkeys(sources)]
    return f"digraph {{ {'; '.join(lines)} }}"


def _quoted(text: str) -> str:
    shown = "".join(filter(str.isprintable, text[:120]))
    return shown.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def _sources(value: Any, places: Mapping[str, int]) -> Iterator[int]:
    """The layers that feed one. Keras 2 and 3 both name each as [layer, node, tensor], at different depths."""
    if isinstance(value, list) and value[2:] and isinstance(value[0], str) and value[0] in places:
        yield places[value[0]]
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _sources(item, places)
