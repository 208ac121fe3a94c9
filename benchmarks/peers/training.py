"""One run with `model.fit`, which leaves TensorBoard logs and a model, as a run of sweeplab does."""

import math
from functools import cache
from pathlib import Path

import pandas as pd

from peers.workload import VALIDATION


@cache
def load(folder):
    """Training rows, validation rows and the target's scale. All are standardised by the training rows."""
    table = pd.read_parquet(Path(folder, "table.parquet")).to_numpy("float32")
    cut = round(len(table) * (1 - VALIDATION))
    scale = table[:cut].std(axis=0, dtype="float64")
    table = ((table - table[:cut].mean(axis=0, dtype="float64")) / scale).astype("float32")
    return *((part[:, :-1].copy(), part[:, -1:].copy()) for part in (table[:cut], table[cut:])), scale[-1]


@cache
def use_one_core():
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)


def train(workload, folder, run, tuned):
    """Return the validation RMSE. `tuned` compiles with XLA, takes an epoch a call, and validates in one batch."""
    import keras  # here, so that a process that only hands out work does not wait for it

    (x, y), validation, scale = load(folder)
    name = "-".join(map(str, run.values()))
    keras.utils.set_random_seed(run["seed"])
    layers = [keras.layers.Dense(*layer) for layer in workload.architectures[run["architecture"]]]
    model = keras.Sequential([keras.Input(x.shape[1:]), *layers])
    fast = {"jit_compile": True, "steps_per_execution": math.ceil(len(x) / workload.batch_size)} if tuned else {}
    model.compile(keras.optimizers.Adam(run["rate"]), "mse", **fast)
    history = model.fit(
        x,
        y,
        workload.batch_size,
        run["epochs"],
        validation_data=validation,
        validation_batch_size=len(validation[0]) if tuned else None,
        callbacks=[keras.callbacks.TensorBoard(f"{folder}/logs/{name}")],
        verbose=0,
    )
    model.save(f"{folder}/{name}.h5", include_optimizer=False)
    return float(scale * math.sqrt(history.history["val_loss"][-1]))
