"""Checks the user's tf.data datasets, and counts their rows and classes."""

from typing import Any

import numpy as np
import tensorflow as tf

from runner.errors import InputError
from runner.folds import Rows
from runner.messages import Survey

_KEY = ("data", "python")
_SAMPLE = 64  # rows
_MOST_CLASSES = 10_000


def typed(dataset: Any) -> Any:
    """Batches of float32, with a column for each target."""
    return dataset.map(
        lambda x, y: (tf.cast(x, tf.float32), tf.cast(y[:, None] if y.shape.rank == 1 else y, tf.float32))
    )


def survey(data: Any) -> Survey:
    if not isinstance(data, tuple | list) or len(data) != 2 or not all(isinstance(d, tf.data.Dataset) for d in data):
        raise InputError("expected two tf.data datasets: (train, validation).", _KEY)
    counts, samples, labels, whole = [], [], set[float](), True
    for name, dataset in zip(("training", "validation"), data, strict=True):
        _check(name, dataset)
        counts.append(0)
        for x, y in typed(dataset).rebatch(_SAMPLE * 16).as_numpy_iterator():
            if not counts[-1]:
                samples.append(Rows(x[:_SAMPLE].copy(), y[:_SAMPLE].astype(np.float64)))
            counts[-1] += len(y)
            if not (np.isfinite(x).all() and np.isfinite(y).all()):
                message = f"the {name} dataset has a missing or infinite value in its first {counts[-1]:,} rows."
                raise InputError(message, _KEY)
            whole = whole and y.shape[1] == 1 and bool(((y >= 0) & (y < _MOST_CLASSES) & (y % 1 == 0)).all())
            labels.update(np.unique(y).tolist() if whole else ())
        if not counts[-1]:
            raise InputError(f"the {name} dataset is empty.", _KEY)
    return Survey(samples[0], samples[1], counts, int(max(labels)) + 1 if whole else 0)


def _check(name: str, dataset: Any) -> None:
    specs = dataset.element_spec
    pair = isinstance(specs, tuple) and len(specs) == 2 and all(isinstance(spec, tf.TensorSpec) for spec in specs)
    if not pair or (specs[0].shape.rank or 0) < 2 or specs[1].shape.rank not in (1, 2):
        raise InputError(
            f"expected the {name} dataset to give batches (x, y), as after `.batch(32)`. Got {specs}.", _KEY
        )
    if not specs[0].shape[1:].is_fully_defined():
        raise InputError(f"the {name} dataset's rows have no fixed shape: {specs[0].shape}. Pad them to one.", _KEY)
    if dataset.cardinality() == tf.data.INFINITE_CARDINALITY:
        raise InputError(f"the {name} dataset never ends. Remove its `.repeat()`.", _KEY)
