"""Writes a stored run's model as Keras files or as ONNX."""

from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from runner.errors import InputError, SweepError, unknown
from runner.records import Run
from runner.results.prediction import model_outputs, table_inputs
from runner.results.sweeps import Sweep
from runner.store.database import Store
from runner.store.files import write_whole
from runner.store.folders import run_folder
from runner.store.models import checksums, essential

type Format = Literal["keras", "onnx"]


def export_run(sweep: Sweep, run: Run, file_format: Format, to: Path | None) -> list[Path]:
    """Write the files into `to`, or else into the run's own folder. Returns their paths."""
    store = sweep.store
    if file_format == "onnx":
        files = _onnx_files(store, run, sweep.label(run))
    elif file_format == "keras":
        from runner.export.all_files import keras_formats

        files = keras_formats(store, run)
    else:
        raise InputError(unknown("format", file_format, ("keras", "onnx")))
    if to is None:
        _record(store, run, files)
    folder = run_folder(store.folder, run.name) if to is None else to
    for name, content in files.items():
        write_whole(folder / name, content)
    return [folder / name for name in files]


def _onnx_files(store: Store, run: Run, name: str) -> dict[str, bytes]:
    inputs = table_inputs(store, run)
    if not all(map(find_spec, ("onnx", "onnxruntime", "tf2onnx"))):
        raise SweepError('the export to ONNX needs more packages. In sweeplab\'s folder, run: pip install ".[onnx]"')
    from runner.export.loading import load_model
    from runner.export.onnx_files import onnx_files

    return onnx_files(load_model(store, run), inputs, run.threshold, name, partial(model_outputs, store, run))


def _record(store: Store, run: Run, files: dict[str, bytes]) -> None:
    """List the files as the run's own, so that `rm` removes them."""
    run = replace(run, files=list(dict.fromkeys([*run.files, *files])))
    written = checksums({name: files[name] for name in essential(run) if name in files})
    with store.transaction():
        store.put_run(replace(run, checksums=written or run.checksums))
