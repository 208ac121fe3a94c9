"""Runs a planned sweep: the search, then best/, then the report."""

import shutil
import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from runner import provenance, ranking
from runner.config.reader import plain
from runner.config.space import ends
from runner.data import Dataset
from runner.errors import SweepError
from runner.execution.pool import Pool
from runner.messages import Describe
from runner.ranking import Standing
from runner.records import FINAL, Best, Facts, Provenance, digest
from runner.report import pages
from runner.report.verdict import Verdict
from runner.store import changes, history, logs, trained_rows
from runner.store.database import Store
from runner.store.writer import RunWriter
from runner.sweep import stored_config
from runner.sweep.baselines import BaselineThread
from runner.sweep.best import BestFolder
from runner.sweep.plan import Batch, Plan
from runner.sweep.progress import ProgressListener
from runner.sweep.search_loop import SearchLoop

NO_DOT = (
    "No model pictures: Graphviz's `dot` is missing. "
    "Install it (apt install graphviz, or brew install graphviz) and run this again to draw them."
)


@dataclass(frozen=True)
class Outcome:
    facts: Facts
    standings: list[Standing]
    trained: int  # runs
    verdict: Verdict


class Coordinator:
    def __init__(
        self, plan: Plan, pool: Pool, store: Store, listener: ProgressListener, command: str, note: str = ""
    ) -> None:
        """`note` is the user's, for the history."""
        self._plan, self._pool, self._store, self._listener = plan, pool, store, listener
        self._origin = _provenance(plan, command)
        self._facts = replace(plan.facts, provenance=digest(vars(self._origin)))
        earlier = store.facts_if_any()
        if earlier and stored_config.is_stored(plan.config, plan.folders):  # the sweep still belongs to its first file
            self._facts = replace(self._facts, config_path=earlier.config_path)
        self._before = history.starts(store, last=1)
        self._start = replace(self._entry(earlier), note=note)
        numeric = [
            str(name)
            for (*_, name), values in plan.config.domains.items()
            if {int, float} & set(map(type, ends(values)))
        ]
        self._writer = RunWriter(store, plan.folders, numeric, len(plan.data.facts.folds))
        self._loop = SearchLoop(plan, pool, store, self._writer, listener, self._facts.provenance)
        self._best = BestFolder(plan, pool, store, self._writer)

    def run(self, batch: Batch, baselines: BaselineThread) -> Outcome:
        """`batch` is the search's first. An interrupt ends it early, with the state `interrupted`."""
        self._begin(batch, baselines)
        threading.Thread(target=pages.templates, daemon=True).start()
        try:
            if self._facts.method == "grid":
                logs.keep_only(self._plan.folders.logs, set(self._store.planned()))
            self._loop.search(batch)
            self._restore_files()
            best = self._write_best()
            baselines.finish(self._pool)
            self._pool.close()
        except KeyboardInterrupt:
            for job, message in self._pool.close():
                self._loop.record(job, message)
            baselines.close()
            return self._conclude("interrupted", self._best.write_without_worker(), baselines)
        return self._conclude("finished", best, baselines)

    def _entry(self, earlier: Facts | None) -> history.Start:
        """This start's entry in the history."""
        start = history.begun(self._before[0].number + 1 if self._before else 1, self._facts, self._origin.command)
        if not earlier or not (origin := self._store.provenance(earlier.provenance)):
            return start
        return replace(start, changes=changes.between(origin, self._origin, earlier.data, self._facts.data))

    def _begin(self, batch: Batch, baselines: BaselineThread) -> None:
        store, config = self._store, self._plan.config
        with store.transaction():
            self._refresh_inputs()
            for start in (*self._before, self._start):  # the one before is not stored yet in an older format
                history.put(store, start)
            store.put_provenance(self._origin)
            store.put_facts(self._facts)
            store.plan((run.name for trial in batch for run in trial), afresh=True)
            baselines.save_targets(store)
            if isinstance(data := self._plan.data, Dataset) and not trained_rows.are_stored(store, self._origin.data):
                trained_rows.save(store, self._origin.data, *data.training_rows())
        stored_config.write(config, self._plan.folders)
        for function in config.functions.values():
            if function.nonce and function.file:
                self._listener.note(f"{function.file} imports from another folder, so every start trains it again.")

    def _refresh_inputs(self) -> None:
        """A key such as `data.missing` may change no run, and yet change how `predict` must read new rows."""
        data, now, earlier = self._plan.data, self._origin, self._store.facts_if_any()
        before = self._store.provenance(earlier.provenance) if earlier else None
        changed = before and (before.data, before.config["data"]) != (now.data, now.config["data"])
        if changed and isinstance(data, Dataset):
            for fold in (*range(len(data.facts.folds)), FINAL):
                if self._store.inputs_of(now.data, fold):
                    self._store.put_inputs(now.data, fold, data.fold(fold).all_inputs)

    def _restore_files(self) -> None:
        """Write deleted logs and pictures again, and draw those that could not be drawn before."""
        undrawn = [run for run in self._store.runs() if not self._writer.restore_files(run)]
        if undrawn and shutil.which("dot"):
            jobs = [Describe(self._plan.recipe(run), run.fold) for run in {run.model: run for run in undrawn}.values()]
            for job, message in self._pool.run(jobs):
                self._loop.record(job, message)
            undrawn = [run for run in undrawn if not self._writer.restore_files(run)]
        if undrawn:
            self._listener.note(NO_DOT)

    def _write_best(self) -> Best | None:
        try:
            return self._best.write(self._loop, self._listener)
        except SweepError as error:
            self._listener.note(f"best/ lacks some files and its test score: {error}")
            return self._best.write_without_worker()

    def _conclude(
        self, state: Literal["finished", "interrupted"], best: Best | None, baselines: BaselineThread
    ) -> Outcome:
        store, runs = self._store, self._store.runs()
        if not best:
            self._best.clear()
            if earlier := self._facts.best:
                kept = f"{self._facts.name}/{earlier.run}"
                self._listener.note(f"best/ is empty until a trial is complete. The earlier winner is kept as {kept}.")
        logs.keep_only(self._plan.folders.logs, set(store.planned()))
        planned = self._facts.planned if state == "interrupted" else len(runs)
        facts = replace(self._facts, state=state, best=best, planned=planned, updated=time.time())
        trained = len(self._loop.trained & {run.name for run in runs})
        with store.transaction():
            store.put_facts(facts)
            history.put(store, history.ended(self._start, facts, store, runs, trained))
            baselines.save(store, self._listener)
        if self._loop.out_of_time:
            self._listener.note("The time limit ended the search. Run it again to go on.")
        return Outcome(facts, ranking.rank(runs, facts), trained, pages.write(store))


def _provenance(plan: Plan, command: str) -> Provenance:
    config, data = plan.config, plan.data.facts
    sources = {name: text for function in config.functions.values() for name, text in function.sources.items()}
    parameters = {
        name: list(domain) if isinstance(domain, tuple) else config.settings.parameters[name]
        for name, domain in config.space.items()
    }
    resolved = plain(
        config.settings.model_dump(exclude={"relative_to"}) | {"name": config.name, "parameters": parameters}
    )
    where = config.origin.path.parent if config.origin.path else Path()
    return replace(provenance.gather(command, resolved, data.fingerprint, sources, where), split=data.split)
