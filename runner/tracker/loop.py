"""`runner.track`: records any training loop as a run. It imports neither TensorFlow nor Keras."""

import atexit
import io
import os
import sqlite3
import sys
import threading
import time
import traceback
import warnings
from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from runner import provenance
from runner.errors import InputError, SweepError, unknown
from runner.records import Run
from runner.store.folders import LOCK
from runner.tracker import saved_models
from runner.tracker.recording import Recording
from runner.tracker.steps import Logged, StepWriter
from runner.tracker.sweep import TrackedSweep, new_run, trial_name

_EVERY = 0.4  # seconds between the writes of the background thread
_OVERDUE = 0.7  # seconds after which `log` writes itself, since a busy loop can starve that thread
_MOST_WAITING = 10_000  # calls of `log`


def track(
    name: str,
    params: Mapping[str, object] | None = None,
    *,
    architecture: str = "model",
    seed: int | None = None,
    metric: str | None = None,
    higher: bool | None = None,
    note: str = "",
    out: str | os.PathLike[str] = ".",
) -> TrackedRun:
    """Start a run of the sweep `name`. Use it in a `with` block, or call its `finish`.

    Runs with a `seed` that share their architecture, `params` and script are one trial. The seed is not set here.
    `metric` is the logged name that ranks the sweep, and `higher` whether more of it is better.
    """
    run = replace(new_run(architecture, params, seed, note), unit="step")
    return TrackedRun(TrackedSweep(name, out, metric, higher), run, seeded=seed is not None)


class TrackedRun:
    """A run that is being recorded. Its metrics are the values at the highest step of each."""

    def __init__(self, sweep: TrackedSweep, run: Run, seeded: bool) -> None:
        origin = provenance.of_script({}, "runner.track")
        self._sweep, self._trial = sweep, trial_name(run, origin.sources) if seeded else run.trial
        self._recording = Recording(sweep, run, origin)
        self._steps, self._waiting = StepWriter(self._recording), deque[Logged]()
        self._next_step, self._process, self._began = 0, os.getpid(), time.monotonic()
        self._written_until = time.time()
        self._writing, self._ended = threading.RLock(), threading.Event()
        self._thread = threading.Thread(target=self._write_regularly, name="sweeplab track", daemon=True)
        self._thread.start()
        atexit.register(self._write_or_warn)

    @property
    def name(self) -> str:
        return self._recording.run.name

    def log(self, values: Mapping[str, Any], step: int | None = None) -> None:
        """Record numbers or scalar tensors by name. Without `step`, it is the one after the highest so far."""
        self._check_is_open()
        step = self._next_step if step is None else _step(step)
        try:
            numbers = {str(name): float(value) for name, value in values.items()}
        except (TypeError, ValueError, RuntimeError, AttributeError) as error:
            raise InputError(_not_numbers(values, error)) from None
        self._next_step = max(self._next_step, step + 1)
        self._waiting.append((step, now := time.time(), numbers))
        if now - self._written_until > _OVERDUE or len(self._waiting) % _MOST_WAITING == 0:
            self._write_or_warn()

    def save(self, item: Any, name: str | None = None) -> None:
        """Keep a Keras model, a Matplotlib figure, or a copy of a file or folder. `name` is its path in the run."""
        self._check_is_open()
        with self._writing:
            if isinstance(item, str | os.PathLike):
                self._save_files(Path(item), name)
            elif hasattr(item, "savefig"):
                self._save_figure(item, name)
            elif "keras" not in sys.modules or not isinstance(item, sys.modules["keras"].Model):
                remedy = "Write it to a file, and give the path."
                raise InputError(f"expected a Keras model, a figure or a path, got a {type(item).__name__}. {remedy}")
            elif name:
                raise InputError("a run has one Keras model. To keep more, save each to a file and give the path.")
            else:
                from runner.tracker import live_models

                live_models.save(self._recording, item)

    def finish(self, error: BaseException | None = None) -> None:
        """End the run: as failed, if given the error that stopped it."""
        if self._ended.is_set() or os.getpid() != self._process:
            return
        self._ended.set()
        self._thread.join()
        atexit.unregister(self._write_or_warn)
        try:
            self._write()
            outcome = {"status": "failed", "reason": _reason(error)} if error else self._steps.outcome()
            trial = self._recording.run.trial if error else self._trial
            self._recording.end(**outcome, trial=trial, seconds=time.monotonic() - self._began)
        finally:
            self._recording.close()
        self._warn_if_unranked()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.finish(None if isinstance(error, SystemExit) and not error.code else error)

    def _check_is_open(self) -> None:
        if not self._thread.is_alive():
            cause = "has ended" if self._ended.is_set() else "can be written only by the process that started it"
            raise SweepError(f"the run {self.name} {cause}.")

    def _write_regularly(self) -> None:
        while not self._ended.wait(_EVERY):
            self._write_or_warn()

    def _write_or_warn(self) -> None:
        """A disk that is full for a while must not stop the training."""
        try:
            if os.getpid() == self._process:
                self._write()
        except (OSError, sqlite3.OperationalError) as error:
            warnings.warn(f"track: cannot write {self.name}, and will try again: {error}", stacklevel=1)

    def _write(self) -> None:
        with self._writing:
            began, rows = time.time(), [self._waiting.popleft() for _ in range(len(self._waiting))]
            try:
                if rows:
                    self._steps.write(rows, seconds=time.monotonic() - self._began)
            except BaseException:  # Ctrl-C too
                self._waiting.extendleft(reversed(rows))
                self._written_until = time.time()
                raise
            self._written_until = began

    def _save_files(self, path: Path, name: str | None) -> None:
        if not path.exists():
            raise InputError(f"{path}: there is no such file to save.")
        place = _file_name(name or path.resolve().name)
        if path.is_dir():
            found = (file for file in sorted(path.rglob("*")) if file.is_file())
            self._recording.add_files({f"{place}/{file.relative_to(path)}": file for file in found})
        elif place in saved_models.NAMES.values() and (saved := saved_models.read(path)):
            saved_models.attach(self._recording, saved, {place: path})
        else:
            self._recording.add_files({place: path})

    def _save_figure(self, figure: Any, name: str | None) -> None:
        names = (f"figure{number}.png" for number in range(1, len(self._recording.run.files) + 2))
        place = Path(_file_name(name or next(each for each in names if each not in self._recording.run.files)))
        place = place if place.suffix in (".png", ".svg", ".pdf", ".jpg") else Path(f"{place}.png")
        figure.savefig(content := io.BytesIO(), format=place.suffix[1:])
        self._recording.add_files({str(place): content.getvalue()})
        if place.suffix == ".png":
            self._write()
            self._steps.write_image(str(place.with_suffix("")), content.getvalue())

    def _warn_if_unranked(self) -> None:
        run, metric = self._recording.run, self._sweep.metric or self._recording.facts.metric
        if run.status == "done" and run.metrics and metric not in run.metrics:
            cause = unknown("metric", metric, run.metrics) if self._sweep.metric else f"it logged no {metric}."
            remedy = "" if self._sweep.metric else " Name the one that ranks runs, with metric= and higher=."
            warnings.warn(f"track: {run.name} is not ranked: {cause}{remedy}", stacklevel=1)


def _step(step: Any) -> int:
    try:
        whole = int(step) if float(step).is_integer() else -1  # a Keras variable converts in these two ways only
    except TypeError, ValueError, OverflowError:
        whole = -1
    if not 0 <= whole < 2**62:
        raise InputError(f"expected a whole number from 0 for `step`, got {step!r}.")
    return whole


def _not_numbers(values: Any, error: Exception) -> str:
    if not isinstance(values, Mapping):
        return f'expected numbers by name, such as {{"loss": 0.3}}, got a {type(values).__name__}.'
    for name, value in values.items():
        try:
            float(value)
        except Exception:  # each framework raises its own kind
            return f"expected one number for {name!r}, got {value!r:.80}."
    return str(error)


def _file_name(name: str) -> str:
    path = Path(name)
    if path.is_absolute() or ".." in path.parts or not path.parts or path.parts[0] == LOCK or not name.isprintable():
        raise InputError(f"{name!r} cannot name a file of a run. Give a name such as plots/loss.png.")
    return str(path)


def _reason(error: BaseException) -> str:
    """A line, and then the traceback."""
    cause = "it was interrupted" if isinstance(error, KeyboardInterrupt) else f"{type(error).__name__}: {error}"
    return "\n".join([cause.splitlines()[0], "".join(traceback.format_exception(error)).rstrip()])
