"""The runs that a config asks for, which of them are stored already, and the jobs that train the others."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from runner import metrics, search
from runner.config.reader import Config
from runner.config.resolve import ranking_metric
from runner.config.space import ends
from runner.data import Dataset
from runner.errors import InputError
from runner.execution.pool import Pool
from runner.messages import Check, Done, Failed, Goal, Sign, Train
from runner.recipe import Recipe
from runner.records import Facts, Run, Trial, digest
from runner.store.database import Store
from runner.store.folders import Folders
from runner.store.models import damaged
from runner.sweep import programs
from runner.sweep.data_source import Data
from runner.sweep.naming import PlannedRun, RunNamer

Batch = Sequence[Sequence[PlannedRun]]  # the runs of each trial that a search proposes at once


class Plan:
    def __init__(self, config: Config, data: Data, folders: Folders, earlier: Facts | None, stored: list[Run]) -> None:
        """`earlier` and `stored` are what the store has now. Making a plan writes nothing, and needs no worker."""
        self.config, self.data, self.folders, self._earlier = config, data, folders, earlier
        self.stored = {run.name: run for run in stored}
        self.board = config.settings.tensorboard.model_dump_json(exclude_defaults=True)
        self._namer = RunNamer(config, data.task, data.facts, stored)
        self._intact: dict[str, bool] = {}  # by run, whether its model files are as they were written
        self._sizes: dict[object, int] = {}  # by network
        self._built: dict[str, str] = {}  # by `_code_key`
        settings, first = config.settings, next(iter(config.layers))
        sample = self._namer.recipe(
            Trial(first, {name: ends(each)[0] for name, each in config.space_of(first).items()})
        )
        metric, higher = ranking_metric(config, sample, data.task, data.facts.validated)
        if not earlier or (earlier.metric, earlier.data) != (metric, data.facts):  # the check needs the slow split
            _check_defined(metric, data)
        if settings.best == "ensemble" and not (isinstance(data, Dataset) and data.facts.validated):
            raise InputError("an ensemble is chosen on the validation rows of a table or of arrays.", ("best",))
        column = metric.removeprefix("val_" * data.facts.validated)
        named = (call for call in sample.metrics if metrics.column(call) == column)
        self.extra_metric = next(named, None)  # the one that ranks trials, if it is not built in
        self.search = search.searcher(config, self._namer.canonical, higher)
        self._first = self.search.ask()
        per_trial = len(settings.seeds) * len(data.facts.folds)
        recipes = [self._namer.recipe(trial) for trial in self._first]
        self.trainings = len({recipe.training for recipe in recipes}) * per_trial  # at once
        self.facts = Facts(
            name=config.name,
            state="running",
            metric=metric,
            higher=higher,
            updated=time.time(),
            # Relative to the output folder, so that the two can move together.
            config_path=os.path.relpath(path.resolve(), folders.out.resolve()) if (path := config.origin.path) else "",
            config_text=config.text,
            keep=settings.keep,
            method=settings.method,
            runs_per_trial=per_trial,
            planned=self.search.total * per_trial if settings.trials or settings.method == "grid" else 0,
            data=data.facts,
            best=earlier.best if earlier else None,
        )

    def first_batch(self, pool: Pool) -> Batch:
        """The search's first trials. A worker checks what is new, and the first mistake that Keras finds is raised."""
        batch, earlier = self.batch(self._first, pool), self._earlier
        recipes = [new[0].recipe for trial in batch if (new := self.missing(trial, self.first_pause))]
        if not earlier or (earlier.config_text, earlier.data) != (self.config.text, self.data.facts):
            recipes += map(self._namer.recipe, search.probes(self.config, self._namer.canonical))
        jobs = [Check(recipe, 0) for recipe in {_code_key(recipe): recipe for recipe in recipes}.values()]
        for job, answer in zip(jobs, pool.replies(jobs), strict=True):
            if isinstance(answer, Done):
                self._sizes[job.recipe.network] = answer.value
            elif answer.key is not None:  # any other failure shows again in the runs that it concerns
                raise InputError(answer.reason, answer.key)
        return batch

    def batch(self, trials: Sequence[Trial], pool: Pool) -> Batch:
        """Name the runs of these trials. Where the user's code builds something, a worker first hashes the result."""
        recipes = [self._namer.recipe(trial) for trial in trials]
        new = {key: r for r in recipes if _has_hashable_code(r) and (key := _code_key(r)) not in self._built}
        for key, answer in zip(new, pool.replies([Sign(recipe, 0) for recipe in new.values()]), strict=True):
            self._built[key] = "failed" if isinstance(answer, Failed) else answer.value
        return [self._namer.runs(trial, self._built_by(trial)) for trial in trials]

    def recipe(self, run: Run) -> Recipe:
        return self._namer.recipe(run.point, max(0, run.fold), self._built_by(run.point))

    def refit(self, runs: Sequence[Run]) -> PlannedRun:
        return self._namer.refit(runs, self._built_by(runs[0].point))

    def refresh(self, store: Store) -> None:
        """Call this once the sweep is locked: another start may have run and ended since the plan was made."""
        if (now := store.facts_if_any()) != self._earlier:
            self.stored, self._intact = {run.name: run for run in store.runs(earlier=True)}, {}
            self.facts = replace(self.facts, best=now.best if now else None)

    def record(self, run: Run) -> None:
        self.stored[run.name], self._intact[run.name] = run, True

    @property
    def first_pause(self) -> int | None:
        return 1 if self.config.settings.prune else None

    def missing(self, runs: Iterable[PlannedRun], pause: int | None = None) -> list[PlannedRun]:
        """Those that must be trained, to their end or to the epoch `pause`."""
        return [run for run in runs if not self._is_reusable(self.stored.get(run.name), pause)]

    def jobs(self, runs: Iterable[PlannedRun], pool: Pool, pause: int | None = None) -> list[Train]:
        return training_jobs(runs, self.config, self.facts.metric, pool.fold_shapes, self._sizes, pause)

    def _is_reusable(self, run: Run | None, pause: int | None) -> bool:
        if not run or run.board != self.board:
            return False
        if run.status != "done":
            return run.status == "diverged" or (run.status == "pruned" and pause is not None and run.epochs >= pause)
        metric = self.facts.metric
        if metric.endswith(metrics.FOR_RARE_CLASSES) and metric not in run.metrics and not self.extra_metric:
            return False  # it was stored before that metric was built in
        if run.name not in self._intact:
            self._intact[run.name] = not damaged(self.folders.run(run.name), run)
        return self._intact[run.name]

    def _built_by(self, trial: Trial) -> str:
        return self._built.get(_code_key(self._namer.recipe(trial)), "") if self._built else ""


def training_jobs(
    runs: Iterable[PlannedRun],
    config: Config,
    metric: str,
    fold_shapes: Callable[[int], object],
    sizes: dict[object, int],
    pause: int | None = None,
) -> list[Train]:
    """One job for all the runs that differ only in their epochs. `sizes` has each network's parameter count."""
    trainings: dict[str, list[PlannedRun]] = {}
    for run in sorted(runs, key=lambda run: run.recipe.epochs):
        trainings.setdefault(run.training, []).append(run)
    jobs, board = [], config.settings.tensorboard.model_dump() | {"metric": metric}
    for key, group in trainings.items():
        record, recipe, rows = group[-1].record, group[-1].recipe, group[-1].rows
        steps, size = recipe.steps(rows), sizes.get(recipe.network, 1000)
        epoch = 2e-5 + 3e-6 * steps + 1e-10 * rows * size  # guessed seconds
        seconds = 0.005 * len(group) + epoch * min(recipe.epochs, pause or recipe.epochs)
        template = programs.template(recipe, widen=not board["histogram_freq"])
        program = key if recipe.own_callbacks else digest((template or recipe).program, fold_shapes(record.fold))
        goals = tuple(Goal(run.name, run.recipe.epochs) for run in group)
        jobs.append(Train(recipe, record.fold, record.seed, goals, key, program, board, seconds, pause, None, template))
    return jobs


def _has_hashable_code(recipe: Recipe) -> bool:
    """The runs of a function with a nonce are new in any case."""
    own = recipe.user_functions
    return bool(own) and not any(function.nonce for function in own)


def _code_key(recipe: Recipe) -> str:
    """Equal for recipes that build the same model, optimizer and callbacks."""
    return digest(replace(recipe, built="").program, recipe.callbacks)


def _check_defined(metric: str, data: Data) -> None:
    if metric.removeprefix("val_") == "rmsle" and min(data.fold(0).train.y.min(), data.fold(0).held.y.min()) < 0:
        raise InputError(f"{metric} needs a target that is never negative. Choose another metric.", ("metric",))
    if metric.removeprefix("val_") in ("r2", "auc", *metrics.FOR_RARE_CLASSES):
        for index in range(len(data.facts.folds)):
            if not np.ptp(data.fold(index).held.y, axis=0).all():
                message = f"{metric} needs a target that varies, and it does not in the rows that rank fold {index}."
                raise InputError(f"{message} Choose another metric, or hold more rows back.", ("metric",))
