"""Writes metrics that were logged at any steps: into the store, and into TensorBoard's files."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary

from runner.store import events
from runner.store.curves import Curve
from runner.store.tfrecords import framed
from runner.tracker.recording import Recording

type Logged = tuple[int, float, Mapping[str, float]]  # a step, the time, and values by metric
type _Layout = tuple[Any, list[tuple[str, Any]]]  # an event to fill again and again, and each metric's slot in it


class StepWriter:
    def __init__(self, recording: Recording, logs: bool = True) -> None:
        """Without `logs`, no TensorBoard file is written."""
        self._recording, self._logs = recording, logs
        self._last: dict[str, tuple[int, float]] = {}  # by metric: its highest step, and its value there
        self._tags: dict[str, str] = {}  # by metric. They are kept, since the ranking metric may yet change
        self._sizes: dict[str, int] = {}  # of each folder's event file

    def write(self, rows: Sequence[Logged], **fields: Any) -> None:
        """`fields` are set in the run's record. After an error, the same rows can be written again."""
        points = _curves(rows)
        for name, curve in points.items():
            if name not in self._last or curve.steps[-1] >= self._last[name][0]:
                self._last[name] = int(curve.steps[-1]), float(curve.values[-1])
        metrics = {name: value for name, (_, value) in self._last.items() if math.isfinite(value)}
        steps = max((step for step, _ in self._last.values()), default=0)
        self._recording.append(points, metrics=metrics, epochs=steps, **fields)
        if self._logs:
            self._extend(self._events(rows))

    def write_image(self, name: str, png: bytes) -> None:
        """For TensorBoard's Images tab, at the latest step."""
        value = Summary.Value(tag=name, image=Summary.Image(encoded_image_string=png))
        self._extend({"train": [events.event(step=self._recording.run.epochs, summary=Summary(value=[value]))]})

    def outcome(self) -> dict[str, Any]:
        """The status of a run that came to its end: `diverged` if its loss or its ranking metric ended not finite."""
        for name in ("loss", self._recording.facts.metric):
            if name in self._last and not math.isfinite(self._last[name][1]):
                return {"status": "diverged", "reason": f"{name} was not finite at step {self._last[name][0]:,}"}
        return {"status": "done"}

    def _events(self, rows: Sequence[Logged]) -> dict[str, list[bytes]]:
        """By folder. `val_loss` goes to validation/ under the tag of `loss`, so that the two share a chart."""
        contents: dict[str, list[bytes]] = {}
        layouts: dict[tuple[str, ...], list[tuple[list[bytes], Any, list[tuple[str, Any]]]]] = {}
        for step, moment, values in rows:
            if (names := tuple(values)) not in layouts:
                layouts[names] = [(contents.setdefault(at, []), *own) for at, own in self._layout(names).items()]
            for content, event, slots in layouts[names]:
                event.step, event.wall_time = step, moment
                for name, slot in slots:
                    slot.simple_value = values[name]
                content.append(event.SerializeToString())
        return contents

    def _layout(self, names: Sequence[str]) -> dict[str, _Layout]:
        """By folder."""
        made: dict[str, _Layout] = {}
        for name in names:
            tag = events.curve_tag(name.removeprefix("val_"), self._recording.facts.metric, prefix="")
            event, slots = made.setdefault("validation" if name.startswith("val_") else "train", (Event(), []))
            slots.append((name, event.summary.value.add(tag=self._tags.setdefault(name, tag))))
        return made

    def _extend(self, contents: Mapping[str, Sequence[bytes]]) -> None:
        for folder, new in contents.items():
            offset = self._sizes.get(folder, 0)
            content = framed(new if offset else [events.opening(), *new])
            self._recording.extend_logs({folder: (offset, content)})
            self._sizes[folder] = offset + len(content)


def _curves(rows: Sequence[Logged]) -> dict[str, Curve]:
    columns: dict[str, tuple[list[int], list[float]]] = {}
    for step, _, values in rows:
        for name, value in values.items():
            column = columns.get(name) or columns.setdefault(name, ([], []))
            column[0].append(step)
            column[1].append(value)
    return {name: Curve(np.array(s, np.int64), np.array(v, np.float64)).in_order() for name, (s, v) in columns.items()}
