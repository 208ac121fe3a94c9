"""best/: the winning trial's first seed with every kind of file, and its score on the test rows."""

from dataclasses import replace

from runner import metrics
from runner.data import Dataset
from runner.data.encoding import identity
from runner.dataset import stored_rows
from runner.jobs import Export
from runner.store.database import Store
from runner.store.files import remove, write_whole
from runner.store.folders import Folders
from runner.store.models import described_files, model_files
from runner.sweep.crew import Crew
from runner.sweep.source import Data
from runner.trial import Best, Run


def is_current(best: Best | None, run: Run, folders: Folders) -> bool:
    """Whether best/ holds this run, and lacks no file."""
    if not best or (best.run, best.trial) != (run.name, run.trial):
        return False
    drawn = "model.png" in best.files or "model.png" not in run.files
    return drawn and all((folders.best / name).exists() for name in best.files)


def withdraw(store: Store, folders: Folders) -> None:
    """Empty best/. The list of its files is kept apart from the Facts, so that it outlives a kill."""
    store.put_facts(replace(store.facts(), best=None))
    remove(folders.best, store.document("best files") or ())


def crown(run: Run, store: Store, folders: Folders, data: Data, crew: Crew) -> Best:
    test = None
    if data.facts.test_rows and isinstance(data, Dataset):
        fold = data.final()
        test = data.test(replace(fold, x_scaling=identity(len(fold.x_scaling.mean))))  # the saved model scales
    files, outputs = crew.export(Export(model_files(folders.results, run), test.x if test else None))
    files |= described_files(store, run)
    withdraw(store, folders)
    store.put_document("best files", "", list(files))
    for name, content in files.items():
        write_whole(folders.best / name, content)
    best = Best(run.trial, run.name, list(files), run.line)
    if not test or not isinstance(data, Dataset):
        return best
    predicted = metrics.per_class(outputs) if data.task.classes else outputs
    tested = sorted({*(store.document("tested", data.test_key) or ()), run.digest})
    with store.transaction():
        store.put_arrays(run.name, "test", {"predicted": predicted[stored_rows(len(test), data.task)]})
        store.put_document("tested", data.test_key, tested)
    return replace(best, test=metrics.score(data.task, test.y, predicted, "test_"), tested=len(tested))
