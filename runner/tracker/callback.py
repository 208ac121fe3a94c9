"""A callback that records anyone's own `model.fit` as a run."""

import math
import os
import time
import warnings
import weakref
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import keras
import numpy as np

from runner import provenance
from runner.errors import unknown
from runner.records import Provenance, Run
from runner.store.curves import Curve
from runner.tracker import final_scores, live_models
from runner.tracker.recording import Recording
from runner.tracker.sweep import TrackedSweep, new_run, trial_name
from runner.training.tensorboard_logs import Board


class Tracker(keras.callbacks.Callback):
    """Records each `fit` that it is given to as a run of the sweep `name`. List it last among the callbacks.

    With `resume`, each later `fit` continues the run of the first. The other arguments are those of `runner.track`.
    """

    def __init__(
        self,
        name: str,
        params: Mapping[str, object] | None = None,
        *,
        architecture: str = "model",
        seed: int | None = None,
        metric: str | None = None,
        higher: bool | None = None,
        note: str = "",
        resume: bool = False,
        out: str | os.PathLike[str] = ".",
    ) -> None:
        super().__init__()
        self._sweep, self._resume, self._seed = TrackedSweep(name, out, metric, higher), resume, seed
        self._template = new_run(architecture, params, seed, note)
        self._recording: Recording | None = None
        with self._sweep.open() as store:
            self._sweep.update(store)

    @property
    def run(self) -> Run | None:
        """The record of the latest `fit`."""
        return self._recording.run if self._recording else None

    def on_train_begin(self, logs: object = None) -> None:
        if self._recording:
            self._recording.close()  # of a `fit` that raised
        if self.run and self._resume:
            run = replace(self.run, trial=self.run.name, metrics={}, reason="", best_epoch=None)
        else:
            first = self._template
            run = new_run(first.architecture, first.parameters, self._seed, first.note)
            self._board, self._board_step = Board(metric=self._sweep.metric or ""), -1
            self._epochs: dict[int, int] = {}  # by a hash of the weights that their logs describe
        origin = _origin(self.model, self.params)
        self._trial = (
            run.name if self._seed is None else trial_name(run, origin.sources, live_models.layers(self.model))
        )
        self._recording = Recording(self._sweep, run, origin)
        weakref.finalize(self, self._recording.close)

    def on_epoch_begin(self, epoch: int, logs: object = None) -> None:
        self._began = time.perf_counter()
        self._validated: int | None = None

    def on_test_batch_begin(self, batch: int, logs: object = None) -> None:
        if batch == 0:  # not in `on_test_begin`, where a later callback may yet swap the weights
            self._validated = self._weights_hash()

    def on_epoch_end(self, epoch: int, logs: Mapping[str, Any] | None = None) -> None:
        assert self._recording, "Keras calls on_train_begin first"
        recording, numbers = self._recording, final_scores.numbers(logs or {})
        seconds, count = recording.run.seconds + time.perf_counter() - self._began, recording.run.epochs + 1
        if count == 1:  # only now is every model built
            live_models.save(recording, self.model, "fit", weights=False)
            self._board.set_model(self.model)
        self._board_step = max(epoch, self._board_step + 1)  # a later `fit` may count from 0 again
        if numbers:
            self._board.on_epoch_end(self._board_step, numbers)
        if not final_scores.uses_ema(self.model.optimizer):
            hashed = self._weights_hash()
            if self._validated in (None, hashed):
                self._epochs[hashed] = count
        recording.extend_logs(self._board.flush())
        points = {name: Curve(np.array([count]), np.array([value])) for name, value in numbers.items()}
        recording.append(points, epochs=count, seconds=seconds)

    def on_train_end(self, logs: object = None) -> None:
        assert self._recording, "Keras calls on_train_begin first"
        recording = self._recording
        curves = recording.store.curves(recording.run.name)
        with final_scores.state_restored(self.model):
            outcome = self._outcome(recording.run.epochs, curves)
            if outcome["status"] == "done":
                live_models.save(recording, self.model, "fit")
        recording.end(**outcome)
        recording.close()
        run, metric = recording.run, self._sweep.metric or recording.facts.metric
        if run.status == "done" and metric not in run.metrics:
            if metric in curves:
                message = f"the run has no {metric}: no epoch logged it for the final weights, nor did `evaluate`."
                warnings.warn(f"Tracker: {message}", stacklevel=1)
            elif self._sweep.metric:
                warnings.warn(f"Tracker: {unknown('metric', metric, run.metrics)}", stacklevel=1)

    def _outcome(self, epochs: int, curves: Mapping[str, Curve]) -> dict[str, Any]:
        """The metrics are those of the weights that the model has now, which may be an earlier epoch's, or none's."""
        if not epochs:
            return {"status": "failed", "reason": "`fit` ended before its first epoch did"}
        epoch = self._epochs.get(self._weights_hash())
        logged = {name: float(v) for name, c in curves.items() for v in c.values[c.steps == (epoch or epochs)]}
        scores = {name: value for name, value in logged.items() if epoch and name != "learning_rate"}
        if not any(name.startswith("val_") and math.isfinite(score) for name, score in scores.items()):
            scores |= final_scores.evaluate(self.model)
        if not math.isfinite(scores.get("loss", 0) + logged.get("loss", 0)):
            reason = f"the loss was not finite in epoch {epoch or epochs}"
            return {"status": "diverged", "trial": self._trial, "reason": reason}
        finite = {name: score for name, score in scores.items() if math.isfinite(score)}
        return {"status": "done", "trial": self._trial, "metrics": finite}

    def _weights_hash(self) -> int:
        return hash(tuple(hash(np.asarray(weight.numpy()).tobytes()) for weight in self.model.weights))


def _origin(model: Any, fit: Mapping[str, Any]) -> Provenance:
    optimizer = model.optimizer
    config = {"epochs": fit.get("epochs"), "steps": fit.get("steps"), "optimizer": type(optimizer).__name__}
    if (rate := getattr(optimizer, "learning_rate", None)) is not None:
        config["learning_rate"] = float(f"{float(rate):.7g}")
    return provenance.of_script(config, "model.fit")
