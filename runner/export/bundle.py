"""Every file of a model, as best/ has them."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from runner.export import description, loading, saving
from runner.store.database import Store
from runner.store.files import write_whole
from runner.store.folders import run_folder
from runner.store.models import described_files, model_files
from runner.trial import Run


def complete(model: Any, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """A run's model files with those added that Keras writes only on demand."""
    if "model.h5" not in files:
        return dict(files)
    return {**files, "model.keras": saving.keras_file(model), "model.weights.h5": saving.weights_file(model)}


def export_run(store: Store, run: Run) -> list[Path]:
    """Write them into the run's own folder."""
    model = loading.load_model(store, run)
    files = complete(model, model_files(store.folder, run)) | described_files(store, run)
    if "model.png" not in files and (picture := description.describe(model)[1]):
        files["model.png"] = picture
    folder = run_folder(store.folder, run.name)
    store.put_run(replace(run, files=list(dict.fromkeys([*run.files, *files]))))
    for name, content in files.items():
        write_whole(folder / name, content)
    return [folder / name for name in files]
