"""The config's callbacks: fresh ones for each run, in a folder of their own."""

import contextlib
import io
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from keras import callbacks as stock

from runner import metrics
from runner.config.resolve import directions, metric_name
from runner.dataset import Array, Fold
from runner.errors import InputError, unknown
from runner.models.calls import make, named
from runner.recipe import Call, Recipe

_BATCH_HOOKS = [f"on_{kind}batch_{end}" for kind in ("", "train_", "test_") for end in ("begin", "end")]
_PATHS = ("filepath", "filename", "log_dir", "backup_dir")
# All that these remember from one epoch to the next. A run with any other callback has no checkpoints.
_MEMORY = {
    stock.EarlyStopping: ("wait", "best", "best_epoch", "stopped_epoch", "best_weights"),
    stock.ReduceLROnPlateau: ("wait", "best", "cooldown_counter"),
    stock.LearningRateScheduler: (),
    stock.TerminateOnNaN: (),
}


def make_callbacks(recipe: Recipe, fold: Fold) -> list[Any]:
    return [_make(call, recipe, fold) for call in recipe.callbacks]


def _make(call: Call, recipe: Recipe, fold: Fold) -> Any:
    for name, value in named(call, "callback").items():
        if name in _PATHS and (Path(str(value)).is_absolute() or ".." in Path(str(value)).parts or ":" in str(value)):
            message = f"every run would write to {value}. Give a relative path: it lands in the run's own folder."
            raise InputError(message, call.origin)
    callback = make(call, "callback")
    if not isinstance(callback, stock.Callback):
        raise InputError(f"{call} gives {type(callback).__name__}. Expected a Keras callback.", call.origin)
    scores = [*metrics.BY_ROW[fold.task.kind], *map(metric_name, recipe.metrics)]
    logged = ["loss", *(fold.prefix + name for name in ("loss", *scores))]
    monitor = getattr(callback, "monitor", None)
    monitors = isinstance(call.name, str) and monitor and getattr(callback, "save_best_only", True)
    if monitors and monitor not in logged and not isinstance(recipe.network, Call):  # a `train_step` may log more
        raise InputError(f"{call}: {unknown('metric', monitor, logged)}", call.origin)
    if monitor in logged and getattr(callback, "mode", None) == "auto":  # Keras knows only its own metrics
        callback.mode = "max" if directions(recipe, fold.task).get(str(monitor).removeprefix("val_")) else "min"
    return callback


def watches_batches(callback: Any) -> bool:
    if type(callback) is stock.TensorBoard:
        return bool(callback.update_freq != "epoch" or callback._should_trace)
    if type(callback) is stock.ModelCheckpoint:
        return bool(callback.save_freq != "epoch")
    if type(callback) is stock.TerminateOnNaN:  # a diverged run ends in any case
        return False
    hooks = ((getattr(callback, name), getattr(stock.Callback, name)) for name in _BATCH_HOOKS)
    return any(getattr(own, "__func__", own) is not plain for own, plain in hooks)


def resumable(callbacks: Sequence[Any]) -> bool:
    return all(type(callback) in _MEMORY for callback in callbacks)


def memory(callbacks: Sequence[Any]) -> dict[str, Array]:
    """The state of `resumable` callbacks."""
    arrays: dict[str, Array] = {}
    for index, callback in enumerate(callbacks):
        for name in _MEMORY[type(callback)]:
            if isinstance(value := getattr(callback, name), list):
                arrays |= {f"{index} {name} {place}": item for place, item in enumerate(value)}
            elif value is not None:
                arrays[f"{index} {name}"] = np.asarray(value)
    return arrays


def recall(callbacks: Sequence[Any], arrays: Mapping[str, Array]) -> None:
    for key, value in arrays.items():
        index, name, *place = key.split()
        callback = callbacks[int(index)]
        setattr(callback, name, [*(getattr(callback, name) or ()), value] if place else value.item())


class Workshop:
    """Collects what callbacks write by relative paths, and what the user's code prints."""

    def __init__(self) -> None:
        self._printed = io.StringIO()
        self._written: dict[str, bytes] = {}

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        with contextlib.redirect_stdout(self._printed), contextlib.redirect_stderr(self._printed):
            yield

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            yield
            paths = (path for path in Path().rglob("*") if path.is_file())
            self._written = {f"callbacks/{path.as_posix()}": path.read_bytes() for path in paths}

    def files(self) -> dict[str, bytes]:
        printed = self._printed.getvalue()
        return self._written | ({"output.txt": printed.encode(errors="replace")} if printed.strip() else {})
