"""Writes one run of a tracked sweep, a piece at a time."""

import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from runner.records import Model, Provenance, Run, digest
from runner.store import locks
from runner.store.curves import Curve
from runner.store.files import remove
from runner.store.folders import LOCK
from runner.store.models import MODEL_FILES
from runner.store.writer import RunWriter
from runner.tracker.sweep import TrackedSweep


class Recording:
    """Holds the run's lock until `close`. A run that has not ended by then, or whose process dies, is failed."""

    def __init__(self, sweep: TrackedSweep, run: Run, origin: Provenance) -> None:
        self._sweep, self.folder = sweep, sweep.folders.run(run.name)
        self._logged: dict[str, None] = {}
        self._has_logs = False
        with ExitStack() as held:
            self.store = held.enter_context(sweep.open())
            self.writer = RunWriter(self.store, sweep.folders)
            with self.store.transaction():
                sweep.update(self.store)  # it may refuse, so it comes before the run's folder is made
                held.enter_context(locks.lock(self.folder))
                held.callback(remove, self.folder, [LOCK])
                self.run = replace(run, status="running", provenance=self.store.put_provenance(origin))
                self.append({})
            self._held = held.pop_all()

    def append(self, points: Mapping[str, Curve], **fields: Any) -> None:
        """Store more of the run's history, and set these fields of its record."""
        run = replace(self.run, **{"updated": time.time(), **fields})
        self._logged |= dict.fromkeys([*points, *run.metrics])
        with self.store.transaction():
            self.facts = self._sweep.update(self.store, self._logged, run.provenance)
            self.writer.append(run, points)
        self.run = run

    def extend_logs(self, parts: Mapping[str, tuple[int, bytes]]) -> None:
        """Add to its event files. With the first part it gets a row in HParams, which a killed run then keeps."""
        if not self._has_logs:
            with self.store.transaction():
                self.writer.write_hparams(self.run)
            self._has_logs = True
        self.writer.extend_logs(self.run, parts)

    def add_files(self, files: Mapping[str, bytes | Path]) -> None:
        self.run = self.writer.add_files(self.run, files)
        self.append({})

    def set_model(self, model: Model, picture: bytes | None, size: int, files: Mapping[str, bytes | Path]) -> None:
        """Give the run its model, in place of an earlier one."""
        self.writer.describe(key := digest(vars(model)), model, picture)
        files = {**files, **({"model.png": picture} if picture else {})}
        outdated = {*MODEL_FILES, "model.png"}.intersection(self.run.files) - set(files)
        kept = [name for name in self.run.files if name not in outdated]
        self.run = replace(self.run, model=key, size=size, files=kept, checksums={})
        self.add_files(files)
        remove(self.folder, outdated)

    def end(self, logs: bool = True, /, **fields: Any) -> None:
        """Record the run's outcome. With `logs`, its row in HParams gets its status and scores."""
        with self.store.transaction():
            self.append({}, **fields)
            if self.run.status == "done" and (curve := self.store.curves(self.run.name).get(self.facts.metric)):
                self.append({}, best_epoch=curve.best_step(self.facts.higher), updated=self.run.updated)
            if logs:
                self.writer.write_hparams(self.run)

    def close(self) -> None:
        self._held.close()
