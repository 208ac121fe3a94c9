"""best/: the winning trial's first seed with every kind of file, and its score on the test rows."""

from collections.abc import Mapping
from dataclasses import replace

from runner import metrics, ranking
from runner.data import Dataset
from runner.data.encoding import identity
from runner.dataset import stored_rows
from runner.jobs import Export
from runner.ranking import Standing
from runner.store.database import Store
from runner.store.files import remove, write_whole
from runner.store.folders import Folders
from runner.store.models import described_files, model_files
from runner.sweep.crew import Crew
from runner.sweep.ledger import answers
from runner.sweep.source import Data
from runner.trial import FINAL, Best, Run


class Winner:
    def __init__(self, store: Store, folders: Folders, data: Data) -> None:
        self._store, self._folders, self._data = store, folders, data

    def leader(self) -> Standing | None:
        standings = ranking.rank(self._store.runs(), self._store.facts())
        return standings[0] if standings and standings[0].complete else None

    def crown(self, run: Run, crew: Crew) -> Best:
        """Fill best/ from this run, unless it holds all of that already."""
        store, data = self._store, self._data
        if (best := store.facts().best) and self._is_current(best, run):
            return best
        files = model_files(self._folders.results, run)
        if not data.facts.test_rows or not isinstance(data, Dataset):
            return self._place(run, crew.export(Export(files, None))[0])
        fold = data.fold(FINAL)
        test = data.test(replace(fold, x_scaling=identity(len(fold.x_scaling.mean))))  # the saved model scales
        files, outputs = crew.export(Export(files, test.x))
        best = self._place(run, files)
        predicted = metrics.per_class(outputs) if data.task.classes else outputs
        tested = sorted({*(store.document("tested", data.test_key) or ()), run.digest})
        with store.transaction():
            store.put_arrays(run.name, "test", {"predicted": predicted[stored_rows(len(test), data.task)]})
            store.put_document("tested", data.test_key, tested)
        return replace(best, test=metrics.score(data.task, test.y, predicted, "test_"), tested=len(tested))

    def so_far(self) -> Best | None:
        """Without a worker: the earlier best/ if its trial still leads, or else the leader's files as they are."""
        best, leader = self._store.facts().best, self.leader()
        if not leader or (best and best.trial == leader.trial):
            return best if leader else None
        if not answers(run := leader.runs[0], self._folders, run.board):
            return None
        return self._place(run, model_files(self._folders.results, run))

    def withdraw(self) -> None:
        """Empty best/. The list of its files is kept apart from the Facts, so that it outlives a kill."""
        self._store.put_facts(replace(self._store.facts(), best=None))
        remove(self._folders.best, self._store.document("best files") or ())

    def _is_current(self, best: Best, run: Run) -> bool:
        scored = best.test and self._store.arrays(run.name, "test")  # which a run loses when it is trained again
        if (best.run, best.trial, bool(scored)) != (run.name, run.trial, bool(self._data.facts.test_rows)):
            return False
        described, folder = described_files(self._store, run), self._folders.best
        whole = {"model.weights.h5", *described} <= set(best.files) and all((folder / n).exists() for n in best.files)
        return whole and all((folder / name).read_bytes() == content for name, content in described.items())

    def _place(self, run: Run, files: Mapping[str, bytes]) -> Best:
        """Fill best/ with these model files, and with what the store has of the model."""
        files = {**files, **described_files(self._store, run)}
        self.withdraw()
        self._store.put_document("best files", "", list(files))
        for name, content in files.items():
            write_whole(self._folders.best / name, content)
        return Best(run.trial, run.name, list(files))
