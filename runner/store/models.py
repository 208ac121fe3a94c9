"""The files of a run's model, read without Keras."""

import json
from pathlib import Path

from runner import wording
from runner.errors import InputError
from runner.store.database import Store
from runner.store.folders import run_folder
from runner.trial import Run


def essential(run: Run) -> list[str]:
    """The files that only training can make again."""
    names = ["model.h5"] if "model.h5" in run.files else ["model.weights.h5", "builder.json", "model.keras"]
    return [name for name in names if name in run.files]


def model_files(results: Path, run: Run) -> dict[str, bytes]:
    try:
        return {name: (run_folder(results, run.name) / name).read_bytes() for name in essential(run)}
    except FileNotFoundError as error:
        raise InputError(f"{error.filename} is missing. Run the sweep again to make it.") from None


def described_files(store: Store, run: Run) -> dict[str, bytes]:
    """The picture, the summary and inputs.json, as far as the store has them."""
    model, inputs = store.model(run.model), store.inputs(run)
    files = {
        "model.png": store.blobs(run.model).get("png"),
        "summary.txt": model.summary.encode() if model else None,
        "inputs.json": json.dumps(inputs, indent=1, ensure_ascii=False).encode() if inputs else None,
    }
    return {name: content for name, content in files.items() if content}


def formula(store: Store, run: Run, most: float) -> str:
    """A linear run's line, by the names of its own fold's inputs. Of one input, after `w = 5.599, b = -39.45: `.

    Empty beyond `most` inputs, since a part of the line could hide the terms that matter.
    """
    if not 0 < len(run.line) - 1 <= most:
        return ""
    known = store.inputs(run) or {}
    named = f"w = {wording.number(run.line[0])}, b = {wording.number(run.line[1])}: " if len(run.line) == 2 else ""
    return named + wording.line(run.line, known.get("targets", ()), known.get("inputs", ()))
