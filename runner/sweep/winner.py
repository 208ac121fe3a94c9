"""best/: the winning trial's first seed with every kind of file, and its score on the test rows."""

from collections.abc import Mapping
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


def is_current(best: Best | None, run: Run, folders: Folders, data: Data) -> bool:
    """Whether best/ holds this run, and lacks no file and no score."""
    if not best or (best.run, best.trial) != (run.name, run.trial) or bool(best.test) != bool(data.facts.test_rows):
        return False
    wanted = {*best.files, "model.weights.h5", *({"model.png"} & set(run.files))}
    return wanted == set(best.files) and all((folders.best / name).exists() for name in wanted)


def withdraw(store: Store, folders: Folders) -> None:
    """Empty best/. The list of its files is kept apart from the Facts, so that it outlives a kill."""
    store.put_facts(replace(store.facts(), best=None))
    remove(folders.best, store.document("best files") or ())


def place(run: Run, store: Store, folders: Folders, files: Mapping[str, bytes]) -> Best:
    """Fill best/ with these model files, and with what the store has of the model."""
    files = {**files, **described_files(store, run)}
    withdraw(store, folders)
    store.put_document("best files", "", list(files))
    for name, content in files.items():
        write_whole(folders.best / name, content)
    return Best(run.trial, run.name, list(files), run.line)


def crown(run: Run, store: Store, folders: Folders, data: Data, crew: Crew) -> Best:
    test = None
    if data.facts.test_rows and isinstance(data, Dataset):
        fold = data.final()
        test = data.test(replace(fold, x_scaling=identity(len(fold.x_scaling.mean))))  # the saved model scales
    files, outputs = crew.export(Export(model_files(folders.results, run), test.x if test else None))
    best = place(run, store, folders, files)
    if not test or not isinstance(data, Dataset):
        return best
    predicted = metrics.per_class(outputs) if data.task.classes else outputs
    tested = sorted({*(store.document("tested", data.test_key) or ()), run.digest})
    with store.transaction():
        store.put_arrays(run.name, "test", {"predicted": predicted[stored_rows(len(test), data.task)]})
        store.put_document("tested", data.test_key, tested)
    return replace(best, test=metrics.score(data.task, test.y, predicted, "test_"), tested=len(tested))
