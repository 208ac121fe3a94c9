"""TensorBoard's event files, as bytes."""

import json
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.graph.keras_util import keras_model_to_graph_def
from tensorboard.plugins.histogram.summary_v2 import histogram_pb
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.util.tensor_util import make_tensor_proto

from runner.dataset import Array

_SCRATCH = f"ram://{uuid.uuid4().hex}"


def framed(events: Iterable[bytes]) -> bytes:
    """Serialised events with the lengths and checksums that they have in a file."""
    with tf.io.TFRecordWriter(_SCRATCH) as writer:
        for event in events:
            writer.write(event)
    with tf.io.gfile.GFile(_SCRATCH, "rb") as file:
        content: bytes = file.read()
    tf.io.gfile.remove(_SCRATCH)
    return content


def opening() -> bytes:
    return _event(file_version="brain.Event:2")


def scalars(columns: Mapping[str, Sequence[float]], first: int, times: Sequence[float]) -> Iterator[bytes]:
    """An event a step, with a value under each tag."""
    event = Event()
    values = [event.summary.value.add(tag=tag) for tag in columns]
    for step, (moment, *row) in enumerate(zip(times, *columns.values(), strict=True), first):
        event.step, event.wall_time = step, moment
        for value, number in zip(values, row, strict=True):
            value.simple_value = number
        yield event.SerializeToString()


def hparams(name: str, values: Mapping[str, float | str], scores: Mapping[str, float]) -> list[bytes]:
    """A run's row of the HParams tab. There is no experiment summary, since TensorBoard reads only one."""
    finite = {tag: [score] for tag, score in scores.items() if np.isfinite(score)}
    row = _event(summary=hparams_pb(dict(values), trial_id=name))
    return [opening(), row, *(scalars(finite, 0, [time.time()]) if finite else ())]


def graph(model: Any) -> list[bytes]:
    """The Graphs tab's two views. It opens on an error with the `keras` one alone."""
    try:
        text = model.to_json()
        layers = json.loads(text)
        layers["config"]["name"] = ""  # or every node's name starts with it
        nodes = keras_model_to_graph_def(layers)
    except Exception:  # a subclass may have no config at all, and TensorBoard knows only the usual wiring
        return []
    if not layers["config"].get("layers"):
        return []
    summary = Summary()
    value = summary.value.add(tag="keras", tensor=make_tensor_proto(text.encode()))
    value.metadata.plugin_data.plugin_name, value.metadata.plugin_data.content = "graph_keras_model", b"1"
    return [_event(graph_def=nodes.SerializeToString()), _event(summary=summary)]


def histogram(tag: str, values: Array, step: int) -> bytes:
    return _event(step=step, summary=histogram_pb(tag, values[np.isfinite(values)]))


def image(tag: str, values: Array, step: int) -> bytes:
    """The values in grey, as a matrix whose columns are their last axis."""
    matrix = np.nan_to_num(values.reshape(-1, values.shape[-1] if values.ndim else 1, 1).astype(np.float64))
    grey = (255 * (matrix - matrix.min()) / (np.ptp(matrix) or 1)).astype(np.uint8)
    picture = Summary.Image(height=len(grey), width=grey.shape[1], encoded_image_string=tf.io.encode_png(grey).numpy())
    return _event(step=step, summary=Summary(value=[Summary.Value(tag=tag, image=picture)]))


def _event(**fields: Any) -> bytes:
    content: bytes = Event(wall_time=time.time(), **fields).SerializeToString()
    return content
