"""The Python API for reading a sweep's results."""

import html
import os
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path, PosixPath
from typing import TYPE_CHECKING

import pandas as pd

from runner import ranking, wording
from runner.config.data import listed
from runner.data.prediction import Source
from runner.errors import InputError
from runner.records import Run
from runner.report import rows
from runner.results import explanation, history
from runner.results.exporting import Format, export_run
from runner.results.prediction import predictions
from runner.results.sweeps import Sweep, find_folders, open_sweep
from runner.store import tags
from runner.store.curves import aligned

if TYPE_CHECKING:
    import keras


def load(sweep: str, out: str | os.PathLike[str] = ".") -> Result:
    """Open the sweep of this name under `out`/experiments. `SWEEP@TAG` opens a tag, whose `best` is its model."""
    with open_sweep(sweep, Path(out)):
        return Result(sweep, Path(out).absolute())


class Page(PosixPath):
    """The path of a report, which a notebook shows as the report itself."""

    def _repr_html_(self) -> str | None:
        if self.suffix != ".html":
            return None
        page = html.escape(self.read_text(encoding="utf-8"))
        return f'<iframe sandbox="allow-scripts" width="100%" height="800" frameborder="0" srcdoc="{page}"></iframe>'


@dataclass(frozen=True, repr=False)
class Result:
    """A sweep's results. They are read on each access, so they follow a running sweep.

    Where a method takes a run, give a `Run`, a trial's name, a piece of a run's name, `@TAG`, or none for the best.
    """

    name: str
    out: Path

    @property
    def folder(self) -> Path:
        return find_folders(self.name, self.out).results

    @property
    def runs(self) -> pd.DataFrame:
        """One row per run of the current config, with the columns of results.csv and the model's `size`."""
        with self._open() as sweep:
            return pd.DataFrame(rows.of_runs(sweep.store.runs()))

    @property
    def trials(self) -> pd.DataFrame:
        """One row per trial, best first, with each metric's mean over its runs."""
        with self._open() as sweep:
            return pd.DataFrame(rows.of_trials(ranking.rank(sweep.store.runs(), sweep.facts)))

    @property
    def best(self) -> Run:
        """The run whose model is in best/. Raises `InputError` if no trial is complete."""
        with self._open() as sweep:
            return sweep.best()

    @property
    def importance(self) -> pd.DataFrame:
        """By column, largest first: how the error of best/ rises when it is shuffled, with a 95% interval."""
        with self._open() as sweep:
            return explanation.importance(sweep.store)

    @property
    def effects(self) -> pd.DataFrame:
        """For the most important columns, the mean prediction of best/ with each of some values in every row."""
        with self._open() as sweep:
            return explanation.effects(sweep.store)

    @property
    def worst_rows(self) -> pd.DataFrame:
        """The ten held-out rows that best/ predicts worst, by their lines in the file."""
        with self._open() as sweep:
            return explanation.worst_rows(sweep.store)

    def history(self, run: Run | str | None = None) -> pd.DataFrame:
        """One row per epoch, counted from 1. Of a run that `track` recorded, one per step at which it logged."""
        with self._open(run) as sweep:
            found = sweep.find(run)
            steps, columns = aligned(sweep.curves(found))
        return pd.DataFrame(columns, pd.Index(steps, name=found.unit))

    @property
    def log(self) -> pd.DataFrame:
        """What `sweeplab log` shows: one row per start, oldest first, with its time in UTC."""
        with self._open() as sweep:
            return history.table(sweep)

    def tag(self, name: str, run: Run | str | None = None) -> Result:
        """Keep a model under a name that no later start changes. Returns what `load("SWEEP@NAME")` then gives."""
        with self._open(run) as sweep:
            tags.create(sweep.store, sweep.folders, sweep.find(run), name)
        return Result(f"{sweep.folders.name}@{name}", self.out)

    def model(self, run: Run | str | None = None) -> "keras.Model":  # noqa: UP037  # or help() would fail
        """The saved model, which takes unscaled inputs and predicts in the target's units."""
        with self._open(run) as sweep:
            found = sweep.find(run)
            from runner.export.loading import load_model

            return load_model(sweep.store, found)

    def predict(
        self,
        table: Source,
        run: Run | str | None = None,
        *,
        keep: str | Sequence[str] = (),
        threshold: float | None = None,
    ) -> pd.DataFrame:
        """What `sweeplab predict` gives for a file, a DataFrame or an array. Its notes come as warnings."""
        with self._open(run) as sweep:
            frame, notes = predictions(sweep.store, sweep.find(run), table, keep=listed(keep), threshold=threshold)
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return frame

    def evaluate(self, table: Source, *models: Result | Run | str) -> pd.DataFrame:
        """What `sweeplab evaluate` gives, with a row for each model and metric. Its notes come as warnings.

        A model is a run of this sweep, or another `Result` for its best run. Without any, it is this sweep's best.
        """
        from runner.results.evaluation import as_frame, evaluate

        with ExitStack() as stack:
            opened: dict[str, tuple[Sweep, Run]] = {}
            for model in models or [self]:
                sweep = stack.enter_context((model if isinstance(model, Result) else self)._open(model))
                run = sweep.find(None if isinstance(model, Result) else model)
                name = model if isinstance(model, str) else model.name
                opened[f"{name} ({len(opened) + 1})" if name in opened else name] = sweep, run
            found = evaluate(opened, table)
        for note in found.notes:
            warnings.warn(note, stacklevel=2)
        return as_frame(found)

    def export(
        self, run: Run | str | None = None, *, format: Format = "keras", to: str | os.PathLike[str] | None = None
    ) -> list[Path]:
        """What `sweeplab export` does. Returns the paths of the files."""
        with self._open(run) as sweep:
            return export_run(sweep, sweep.find(run), format, None if to is None else Path(to))

    def report(self) -> Page:
        """Write report.html, report.md and results.csv afresh, and return the path of the first."""
        from runner.report.pages import rebuild

        with self._open() as sweep:
            rebuild(sweep.store)
        return Page(self.folder / "report.html")

    def __repr__(self) -> str:
        title, leaders = self._leaders()
        return f"{title}\n{leaders.to_string(index=False)}"

    def _repr_html_(self) -> str:
        title, leaders = self._leaders()
        return f"<p><b>{html.escape(title)}</b></p>{leaders.to_html(index=False, border=0)}"

    def _leaders(self) -> tuple[str, pd.DataFrame]:
        with self._open() as sweep:
            runs, facts = sweep.store.runs(), sweep.facts
        standings, varying = ranking.rank(runs, facts), ranking.varying(runs)
        cells = [
            [entry.trial, *wording.settings(entry.parameters, varying), wording.number(entry.score), entry.status]
            for entry in standings[:10]
        ]
        title = f"{self.name}: {wording.count(len(standings), 'trial')}, {wording.count(len(runs), 'run')}"
        return f"{title}, {facts.state}", pd.DataFrame(cells, columns=["trial", *varying, facts.metric, "status"])

    def _open(self, run: object = None) -> AbstractContextManager[Sweep]:
        """The sweep or, where `run` names one of its tags, that tag."""
        if isinstance(run, int):
            raise InputError(f"expected a run or its name, as in the column `run` of `runs`. Got the number {run}.")
        if isinstance(run, str) and (tag := run.removeprefix(self.name)).startswith("@"):
            return open_sweep(self.name + tag, self.out)
        return open_sweep(self.name, self.out)
