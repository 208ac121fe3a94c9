"""Creates the config's callbacks for each run, inspects their hooks, and saves their state."""

import contextlib
import io
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from keras import callbacks as stock

from runner import metrics
from runner.arrays import Array
from runner.errors import InputError, unknown
from runner.folds import Fold
from runner.models.calls import make, named
from runner.recipe import Call, Recipe, plain_name
from runner.training.optimizers import make_optimizer, uses_ema

_BATCH_HOOKS = [f"on_{kind}batch_{end}" for kind in ("", "train_", "test_") for end in ("begin", "end")]
_PATHS = ("filepath", "filename", "log_dir", "backup_dir")
_SET_RATE = (stock.ReduceLROnPlateau, stock.LearningRateScheduler)
# The state that these keep between epochs. A run with any other callback has no checkpoints.
_STATE = {
    stock.EarlyStopping: ("wait", "best", "best_epoch", "stopped_epoch", "best_weights"),
    stock.ReduceLROnPlateau: ("wait", "best", "cooldown_counter"),
    stock.LearningRateScheduler: (),
    stock.TerminateOnNaN: (),
}


class RunFolder(contextlib.ExitStack):
    """A temporary folder that collects what a run's callbacks write, and what the user's code prints."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self._recipe, self._printed = recipe, io.StringIO()

    def __enter__(self) -> Self:
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.enter_context(contextlib.redirect_stdout(self._printed))
        self.enter_context(contextlib.redirect_stderr(self._printed))
        return self

    def inside(self) -> contextlib.AbstractContextManager[None]:
        """The user's own callbacks may write to any relative path, so for them this is the current folder."""
        return contextlib.chdir(self.folder) if self._recipe.own_callbacks else contextlib.nullcontext()

    def callbacks(self, fold: Fold, mirrored: bool = False) -> list[Any]:
        with self.inside():
            return make_callbacks(self._recipe, fold, self.folder, mirrored)

    def files(self) -> dict[str, bytes]:
        paths = (path for path in self.folder.rglob("*") if path.is_file())
        written = {f"callbacks/{path.relative_to(self.folder).as_posix()}": path.read_bytes() for path in paths}
        printed = self._printed.getvalue()
        return written | ({"output.txt": printed.encode(errors="replace")} if printed.strip() else {})


def make_callbacks(recipe: Recipe, fold: Fold, folder: Path, mirrored: bool = False) -> list[Any]:
    """Stock ones write into `folder`. `mirrored` says that they will be wrapped by `mirror`."""
    higher = metrics.directions(recipe, fold.task) | {"loss": False}
    scores = ["loss", *metrics.per_epoch(fold.task, recipe.watch), *map(metrics.column, recipe.metrics)]
    prefixes = ("", "val_") if mirrored else (fold.prefix,)
    logged = ["loss", *(prefix + name for prefix in prefixes for name in scores)]
    callbacks = []
    for call in recipe.callbacks:
        callback = make(call, "callback", **_paths(call, folder))
        if isinstance(callback, stock.SwapEMAWeights):  # `WeightAverage` does its job, on both engines
            if not uses_ema(make_optimizer(recipe)):
                raise InputError(f"{call} needs an optimizer with use_ema=true.", call.origin)
            continue
        if isinstance(callback, _SET_RATE) and isinstance(recipe.learning_rate, Call):
            message = f"{call} sets the learning rate, and so does the schedule {recipe.learning_rate.name}."
            raise InputError(f"{message} Give a number as the rate, or remove the callback.", call.origin)
        callbacks.append(callback)
        if not isinstance(callback, stock.Callback):
            raise InputError(f"{call} gives {type(callback).__name__}. Expected a Keras callback.", call.origin)
        monitor = getattr(callback, "monitor", None)
        monitors = isinstance(call.name, str) and monitor and getattr(callback, "save_best_only", True)
        if monitors and monitor not in logged and not isinstance(recipe.network, Call):  # a `train_step` may log more
            raise InputError(f"{call}: {unknown('metric', monitor, logged)}", call.origin)
        if monitor in logged and getattr(callback, "mode", None) == "auto":  # Keras knows only its own metrics
            callback.mode = {True: "max", False: "min", None: "auto"}[higher[str(monitor).removeprefix("val_")]]
    return callbacks


def _paths(call: Call, folder: Path) -> dict[str, str]:
    if not isinstance(call.name, str):
        return {}
    given = {"log_dir": "logs"} if plain_name(call.name) == "tensorboard" else {}
    given |= {name: str(value) for name, value in named(call, "callback").items() if name in _PATHS}
    for path in given.values():
        if Path(path).is_absolute() or ".." in Path(path).parts or "://" in path:
            message = f"every run would write to {path}. Give a relative path: it lands in the run's own folder."
            raise InputError(message, call.origin)
    return {name: str(folder / path) for name, path in given.items()}


def mirror(callbacks: list[Any]) -> list[Any]:
    """For a training without validation rows: only these callbacks also get its logs under `val_` names."""

    def add(_: int, logs: dict[str, Any]) -> None:
        logs.update({f"val_{name}": value for name, value in logs.items()})

    def remove(_: int, logs: dict[str, Any]) -> None:
        for name in [name for name in logs if name.startswith("val_")]:
            del logs[name]

    return callbacks and [stock.LambdaCallback(on_epoch_end=add), *callbacks, stock.LambdaCallback(on_epoch_end=remove)]


def restoring_monitor(callbacks: Sequence[Any]) -> str:
    """The validation log by which a callback picks an epoch whose weights it restores, if one does."""
    monitors = (str(getattr(c, "monitor", "val_")) for c in callbacks if getattr(c, "restore_best_weights", False))
    return next((monitor for monitor in monitors if monitor.startswith("val_")), "")


def precedes_validation(callback: Any) -> bool:
    """The compiled engine cannot stop between an epoch's training and its validation."""
    return type(callback) is not stock.TensorBoard and _overrides(callback, "on_test_begin")


def _overrides(callback: Any, name: str) -> bool:
    hook = getattr(callback, name)
    return getattr(hook, "__func__", hook) is not getattr(stock.Callback, name)


def watches_batches(callback: Any) -> bool:
    if type(callback) is stock.TensorBoard:
        return bool(callback.update_freq != "epoch" or callback._should_trace)
    if type(callback) is stock.ModelCheckpoint:
        return bool(callback.save_freq != "epoch")
    if type(callback) is stock.TerminateOnNaN:  # a diverged run ends in any case
        return False
    return any(_overrides(callback, name) for name in _BATCH_HOOKS)


def resumable(callbacks: Sequence[Any]) -> bool:
    return all(type(callback) in _STATE for callback in callbacks)


def get_state(callbacks: Sequence[Any]) -> dict[str, Array]:
    """The state of `resumable` callbacks."""
    arrays: dict[str, Array] = {}
    for index, callback in enumerate(callbacks):
        for name in _STATE[type(callback)]:
            if isinstance(value := getattr(callback, name), list):
                arrays |= {f"{index} {name} {place}": item for place, item in enumerate(value)}
            elif value is not None:
                arrays[f"{index} {name}"] = np.asarray(value)
    return arrays


def set_state(callbacks: Sequence[Any], arrays: Mapping[str, Array]) -> None:
    for key, value in arrays.items():
        index, name, *place = key.split()
        callback = callbacks[int(index)]
        setattr(callback, name, [*(getattr(callback, name) or ()), value] if place else value.item())
