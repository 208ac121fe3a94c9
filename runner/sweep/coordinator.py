"""One invocation of a sweep, from its proposal to its report."""

import shutil
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Literal

from runner import provenance, ranking, report
from runner.config.reader import Config, plain
from runner.data import Dataset
from runner.errors import SweepError
from runner.evidence import Evidence
from runner.jobs import Describe
from runner.ranking import Standing
from runner.store import logs
from runner.store.database import Store
from runner.store.files import write_whole
from runner.store.folders import Folders
from runner.store.models import model_files
from runner.sweep import baselines, winner
from runner.sweep.ledger import Ledger, answers
from runner.sweep.proposal import Proposal, board_options
from runner.sweep.rounds import Rounds
from runner.sweep.watcher import Watcher
from runner.trial import Best, Facts, Run, Trial, digest

NO_DOT = (
    "No model pictures: Graphviz's `dot` is missing. "
    "Install it (apt install graphviz, or brew install graphviz) and run this again to draw them."
)


@dataclass(frozen=True)
class Outcome:
    facts: Facts
    standings: list[Standing]
    trained: int  # runs
    verdict: list[str]
    advice: list[str]


class Coordinator:
    def __init__(
        self, config: Config, folders: Folders, store: Store, proposal: Proposal, watcher: Watcher, command: str
    ) -> None:
        self._config, self._folders, self._store, self._proposal, self._watcher = (
            config,
            folders,
            store,
            proposal,
            watcher,
        )
        sources = {name: text for function in config.functions.values() for name, text in function.sources.items()}
        resolved = plain(config.settings.model_dump() | {"name": config.name, "parameters": _parameters(config)})
        where = config.origin.path.parent if config.origin.path else Path()
        origin = provenance.gather(command, resolved, proposal.data.facts.fingerprint, sources, where)
        self._facts = replace(proposal.facts, provenance=digest(vars(origin)))
        with store.transaction():
            store.put_document("provenance", self._facts.provenance, origin)
            store.put_facts(self._facts)
            store.plan((run.name for trial in proposal.batch for run in trial), afresh=True)
        stored = {run.name: run for run in store.runs(earlier=True)}
        self._ledger = Ledger(store, folders, stored, self._facts.provenance, board_options(config))
        self._rounds = Rounds(config, self._facts, proposal.planner, proposal.crew, self._ledger, watcher)
        self._stop = threading.Event()

    def run(self) -> Outcome:
        """An interrupt ends it early, with the state `interrupted`."""
        write_whole(self._folders.results / "config.yaml", self._config.text)
        for function in self._config.functions.values():
            if function.nonce and function.file:
                self._watcher.note(f"{function.file} imports from another folder, so every start trains it again.")
        evidence = _beside(self._baselines())
        try:
            if self._facts.method == "grid":
                logs.keep_only(self._folders.logs, set(self._store.planned()))
            self._rounds.search(self._proposal.search, self._proposal.batch)
            self._mend()
            best = self._best()
            self._proposal.crew.pool.stop()
            evidence.exception()  # waits
        except KeyboardInterrupt:
            for job, message in self._proposal.crew.pool.stop():
                self._ledger.record(job, message)
            self._stop.set()
            return self._conclude("interrupted", self._best_so_far(), evidence)
        finally:
            self._stop.set()
        return self._conclude("finished", best, evidence)

    def _baselines(self) -> Callable[[], Evidence | None]:
        data = self._proposal.data
        stored = self._store.document("evidence", data.facts.fingerprint)

        def gather() -> Evidence | None:
            import_module("runner.report.pages")  # so that the report need not wait for it, least of all after Ctrl-C
            return baselines.gather(data, self._stop) if isinstance(data, Dataset) and not stored else None

        return gather

    def _mend(self) -> None:
        """Make deleted logs and pictures again, and draw those that could not be drawn before."""
        ledger, planner = self._ledger, self._proposal.planner
        undrawn = [run for run in self._store.runs() if not ledger.mend(run)]
        if undrawn and shutil.which("dot"):
            firsts = {run.model: run for run in undrawn}.values()
            jobs = [Describe(planner.recipe(Trial(r.architecture, r.parameters), r.fold), r.fold) for r in firsts]
            for job, message in self._proposal.crew.run(jobs):
                ledger.record(job, message)
            undrawn = [run for run in undrawn if not ledger.mend(run)]
        if undrawn:
            self._watcher.note(NO_DOT)

    def _leader(self) -> Standing | None:
        standings = ranking.rank(self._store.runs(), self._facts)
        return standings[0] if standings and standings[0].complete else None

    def _best(self) -> Best | None:
        if not (leader := self._leader()):
            return None
        run: Run = leader.runs[0]
        if len(self._proposal.data.facts.folds) > 1:
            final = self._proposal.planner.final(leader.runs)
            self._rounds.train([final])
            self._ledger.mend(self._ledger.runs[final.name])
            if (again := self._ledger.runs[final.name]).status == "done":
                run = replace(again, trial=leader.trial)
            else:
                self._watcher.note(
                    f"best/ holds the winner's first fold. On all rows it {again.status}: {again.reason}"
                )
        if winner.is_current(self._facts.best, run, self._folders, self._proposal.data):
            return self._facts.best
        try:
            return winner.crown(run, self._store, self._folders, self._proposal.data, self._proposal.crew)
        except SweepError as error:
            self._watcher.note(str(error))
            return self._best_so_far()

    def _best_so_far(self) -> Best | None:
        """Without a worker: the earlier best/ if its trial still leads, or else the leader's files as they are."""
        best, leader = self._store.facts().best, self._leader()
        if not leader or (best and best.trial == leader.trial):
            return best if leader else None
        if not answers(run := leader.runs[0], self._folders, run.board):
            return None
        return winner.place(run, self._store, self._folders, model_files(self._folders.results, run))

    def _conclude(
        self, state: Literal["finished", "interrupted"], best: Best | None, evidence: "Future[Evidence | None]"
    ) -> Outcome:
        store, fingerprint = self._store, self._proposal.data.facts.fingerprint
        if not best:
            winner.withdraw(store, self._folders)
        runs = store.runs()
        logs.keep_only(self._folders.logs, set(store.planned()))
        planned = self._facts.planned if state == "interrupted" else len(runs)
        facts = replace(self._facts, state=state, best=best, planned=planned, updated=time.time())
        with store.transaction():
            store.put_facts(facts)
            if evidence.done() and (error := evidence.exception()):
                self._watcher.note(f"The baselines could not be fitted: {error}")
            elif evidence.done() and (found := evidence.result()):
                found.save(store, fingerprint)
        if self._rounds.out_of_time:
            self._watcher.note("The time limit ended the search. Run it again to go on.")
        verdict = report.write(store)
        return Outcome(
            facts,
            ranking.rank(runs, facts),
            len(self._rounds.trained & {run.name for run in runs}),
            [*verdict.sentences],
            [*verdict.advice],
        )


def _parameters(config: Config) -> dict[str, object]:
    return {
        name: list(domain) if isinstance(domain, tuple) else config.settings.parameters[name]
        for name, domain in config.space.items()
    }


def _beside(task: Callable[[], Evidence | None]) -> "Future[Evidence | None]":
    """Run it in a thread that, unlike an executor's, does not hold up the end of the process."""
    future: Future[Evidence | None] = Future()

    def run() -> None:
        try:
            future.set_result(task())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
