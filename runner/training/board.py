"""The TensorBoard callback of every run."""

import time
from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

import keras
import numpy as np

from runner.dataset import Array
from runner.training import events

_GRAPHS: WeakKeyDictionary[Any, list[bytes]] = WeakKeyDictionary()
_Plain = keras.callbacks.Callback


class Board(keras.callbacks.TensorBoard):
    """Logs under the stock folders and tags, many epochs at once, and into memory: a worker needs no shared disk."""

    on_train_begin = on_train_end = on_test_begin = on_test_end = on_predict_end = _Plain.on_train_end
    on_train_batch_begin, on_train_batch_end = _Plain.on_train_batch_begin, _Plain.on_train_batch_end
    on_test_batch_begin, on_epoch_begin = _Plain.on_test_batch_begin, _Plain.on_epoch_begin

    def __init__(self, files: Mapping[str, bytes] | None = None, **options: Any) -> None:
        """`files` are those of a training to go on with."""
        super().__init__(**options)
        self._files = {folder: bytearray(content) for folder, content in (files or {}).items()}
        self._flushed: dict[str, int] = {}
        self._waiting: dict[str, list[bytes]] = {}
        self._clock, self._iterations = time.time(), 0

    def set_model(self, model: Any) -> None:
        self._model = model
        if self.write_steps_per_second:
            self._iterations = int(model.optimizer.iterations.numpy())
        if self.write_graph and not self._files:
            if model not in _GRAPHS:
                _GRAPHS[model] = events.graph(model)
            self._queue("train").extend(_GRAPHS[model])

    def next_stop(self, epoch: int) -> float:
        """The count of trained epochs, beyond `epoch`, at which the weights are next logged."""
        return epoch + 1 + -epoch % self.histogram_freq if self.histogram_freq else np.inf

    def on_epoch_end(self, epoch: int, logs: Mapping[str, float] | None = None) -> None:
        self.on_epochs_end(epoch, {name: np.array([value]) for name, value in (logs or {}).items()})

    def on_epochs_end(self, first: int, logs: Mapping[str, Array]) -> None:
        """`logs` has a value for each epoch from `first` on. The model stands at the last of them."""
        count, began, self._clock = len(next(iter(logs.values()))), self._clock, time.time()
        times = np.linspace(began, self._clock, count + 1)[1:].tolist()
        columns = {name: values.tolist() for name, values in logs.items()}
        if self.write_steps_per_second:
            before, self._iterations = self._iterations, int(self.model.optimizer.iterations.numpy())
            columns["steps_per_second"] = [(self._iterations - before) / max(self._clock - began, 1e-9)] * count
        train = {f"epoch_{name}": values for name, values in columns.items() if not name.startswith("val_")}
        validation = {f"epoch_{name[4:]}": values for name, values in columns.items() if name.startswith("val_")}
        for folder, tagged in (("train", train), ("validation", validation)):
            if tagged:
                self._queue(folder).extend(events.scalars(tagged, first, times))
        if self.histogram_freq and (first + count - 1) % self.histogram_freq == 0:
            self._log_weights(first + count - 1)

    def whole(self) -> dict[str, bytes]:
        """Each folder's event file."""
        self._frame()
        return {folder: bytes(content) for folder, content in self._files.items()}

    def flush(self) -> dict[str, tuple[int, bytes]]:
        """By folder, where in its file the part starts that no `flush` has returned yet, and that part."""
        self._frame()
        starts, self._flushed = self._flushed, {folder: len(content) for folder, content in self._files.items()}
        return {name: (starts.get(name, 0), bytes(file[starts.get(name, 0) :])) for name, file in self._files.items()}

    def _frame(self) -> None:
        for folder, waiting in self._waiting.items():
            self._files[folder].extend(events.framed(waiting))
        self._waiting = {}

    def _queue(self, folder: str) -> list[bytes]:
        if folder not in self._files:
            self._files[folder], self._waiting[folder] = bytearray(), [events.opening()]
        return self._waiting.setdefault(folder, [])

    def _log_weights(self, epoch: int) -> None:
        for weight in self.model.weights:
            values = np.asarray(weight.numpy())
            self._queue("train").append(events.histogram(f"{weight.path}/histogram", values, epoch))
            if self.write_images:
                self._queue("train").append(events.image(f"{weight.path}/image", values, epoch))
