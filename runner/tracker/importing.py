"""`sweeplab import`: makes a tracked sweep of TensorBoard logs that something else wrote. It only reads them."""

import re
from bisect import bisect
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from runner.errors import InputError
from runner.records import Provenance, Run, digest
from runner.store.curves import Curve
from runner.store.database import Store
from runner.tracker import event_files, metric_names, saved_models
from runner.tracker.event_files import EventFile, Source
from runner.tracker.recording import Recording
from runner.tracker.steps import Logged, StepWriter
from runner.tracker.sweep import TrackedSweep, folder_name


@dataclass
class Imported:
    """Runs by what the import did with them, and notes on the files."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    unchanged: int = 0
    notes: list[str] = field(default_factory=list)


def import_logs(folder: Path, sweep: TrackedSweep) -> Imported:
    """Add the runs under `folder` that are new, and bring those that have grown up to date."""
    root, results, logs = folder.resolve(), sweep.folders.results.resolve(), sweep.folders.logs.resolve()
    if not root.is_dir():
        raise InputError(f"{folder} is no folder. Give the one that you would give to `tensorboard --logdir`.")
    if results.is_relative_to(root):
        raise InputError(f"the sweep would be written into {folder} itself. Give only the logs' folder, or use --out.")
    if not (sources := event_files.sources(root, logs.parent)):
        raise InputError(
            f"{folder} holds no TensorBoard logs: no file there, but for sweeplab's, has `tfevents` in its name."
        )
    with sweep.open() as store:
        sweep.update(store)
        # Where the two folders overlap, TensorBoard has these logs already, and a copy would change the source.
        importer = _Importer(sweep, store, root, logs=not (logs.is_relative_to(root) or root.is_relative_to(logs)))
        for source in sources:
            importer.add(source)
        runs = store.runs()
        sweep.update(store, {name for run in runs for name in run.metrics} if sweep.metric else ())
    importer.done.unchanged = len(runs) - len(importer.done.added) - len(importer.done.updated)
    return importer.done


class _Importer:
    def __init__(self, sweep: TrackedSweep, store: Store, root: Path, logs: bool) -> None:
        self._sweep, self._store, self._root, self._logs = sweep, store, root, logs
        self._origin = Provenance(f"sweeplab import {root}", {}, "", {}, None, False, {}, "")
        self._stored = {run.digest: run for run in store.runs()}
        self.done = Imported()

    def add(self, source: Source) -> None:
        """A folder in which no file is new or has changed is not read again."""
        hashes = _file_hashes(source.events, source.models)
        if hashes <= self._store.imported(str(source.folder)):
            return
        files = [event_files.read(path) for path in source.events]
        cut_off = (file.path for file in files if file.cut_off)
        self.done.notes += [f"{path} is cut off or damaged. What comes before that is read." for path in cut_off]
        trainings = event_files.trainings(files)
        if not trainings:
            self.done.notes.append(f"{source.folder} has no scalars, so it is left out.")
        starts = [training[0].began for training in trainings]
        # A model is of the latest training that had begun when it was saved.
        owners = {path: max(0, bisect(starts, path.stat().st_mtime) - 1) for path in source.models}
        for place, training in enumerate(trainings):
            self._add_training(source.folder, training, [path for path in owners if owners[path] == place])
        self._store.put_imported(str(source.folder), hashes)

    def _add_training(self, folder: Path, files: Sequence[EventFile], models: Sequence[Path]) -> None:
        """What an earlier import brought stays, even if its file has left the source since."""
        run, hashes = self._run(folder, files), _file_hashes((file.path for file in files), models)
        if hashes <= self._store.imported(run.digest):
            return
        if earlier := self._stored.get(run.digest):
            run = replace(earlier, parameters={**run.parameters, **earlier.parameters}, reason="")
        rows = _rows(folder, files, self._store.curves(run.name))
        last = max((moment for _, moment, _ in rows), default=files[0].began)
        with closing(Recording(self._sweep, run, self._origin)) as recording:
            with recording.store.transaction():
                recording.store.forget_points(run.name)
                (steps := StepWriter(recording, self._logs)).write(rows)
            _add_models(recording, folder, models)
            failed = {"status": "failed", "reason": "its HParams session ended in failure"}
            outcome = failed if any(file.failed for file in files) else steps.outcome()
            recording.end(self._logs, **outcome, updated=last, seconds=max(0, last - files[0].began))
        self._store.put_imported(run.digest, hashes)
        self._stored[run.digest] = recording.run
        (self.done.updated if earlier else self.done.added).append(run.name)

    def _run(self, folder: Path, files: Sequence[EventFile]) -> Run:
        """It is known by its first file, and not by its path, so logs that were moved are not imported twice."""
        first = files[0]
        identity = digest(first.path.name, first.began, folder.name)
        parameters = {name: value for file in reversed(files) for name, value in (file.hparams or {}).items()}
        place = folder.relative_to(self._root) if folder != self._root else Path(folder.name)
        name = trial = f"{_stem(place)}-{identity[:8]}"
        seed = 0
        if execution := re.fullmatch(r"execution(\d+)", folder.name):  # KerasTuner's repeats of one trial
            trial, seed = f"{_stem(place.parent)}-{digest(str(folder.parent), parameters)[:8]}", int(execution[1])
        return Run(name, identity, trial, "model", parameters, seed, 0, "running", unit="step")


def _stem(place: Path) -> str:
    return folder_name("-".join(place.parts)[-60:])


def _file_hashes(events: Iterable[Path], models: Iterable[Path]) -> set[str]:
    """A hash for each file, which changes when the file does. Event files only ever grow."""
    hashes = {digest(path.parent.name, path.name, path.stat().st_size) for path in events}
    return hashes | {digest(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in models}


def _rows(folder: Path, files: Sequence[EventFile], stored: Mapping[str, Curve]) -> list[Logged]:
    """By rising step. A training that was resumed from an earlier step replaces what had come after that step."""
    names, began = metric_names.of_curves(folder, files), files[0].began
    curves = {
        name: [(step, began, value) for step, value in zip(steps.tolist(), values.tolist(), strict=True)]
        for name, (steps, values) in stored.items()
    }
    for file in files:
        for tag, points in file.scalars.items():
            if name := names.get((file.path.parent, tag)):
                curves[name] = [point for point in curves.get(name, ()) if point[0] < points[0][0]] + points
    rows: dict[int, tuple[int, float, dict[str, float]]] = {}
    for name, points in curves.items():
        for step, moment, value in points:
            rows.setdefault(step, (step, moment, {}))[2][name] = value
    return [rows[step] for step in sorted(rows)]


def _add_models(recording: Recording, folder: Path, paths: Sequence[Path]) -> None:
    """Copy them all. The newest whole model is the run's own, as model.h5 or model.keras."""
    files = {str(path.relative_to(folder)): path for path in paths}
    for name in sorted(files, key=lambda name: files[name].stat().st_mtime_ns, reverse=True):
        if saved := saved_models.read(files[name]):
            own = files.pop(name)
            files = {f"older/{key}" if key in saved_models.NAMES.values() else key: path for key, path in files.items()}
            saved_models.attach(recording, saved, {saved_models.NAMES[own.suffix]: own})
            break
    if files:
        recording.add_files(files)
