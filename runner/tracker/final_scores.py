"""Scores the weights that a `fit` ends with, where no epoch's logs are of those weights."""

import inspect
import random
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import keras
import numpy as np
from keras.src.backend.common import global_state


def numbers(logs: Mapping[str, Any]) -> dict[str, float]:
    """The logs that are one number each: Python's, NumPy's or a tensor."""
    arrays = {name: np.asarray(v) for name, v in logs.items() if isinstance(v, int | float) or hasattr(v, "dtype")}
    return {name: float(array) for name, array in arrays.items() if not array.ndim and array.dtype.kind not in "OSUc"}


def uses_ema(optimizer: Any) -> bool:
    """With `use_ema`, an epoch's logs are of the trained weights, their averages, or some of each."""
    inner = [getattr(optimizer, "inner_optimizer", None), *getattr(optimizer, "optimizers", ())]
    return any(getattr(each, "use_ema", False) for each in (optimizer, *inner))


def evaluate(model: Any) -> dict[str, float]:
    """The model's scores on the training and validation data of the `fit` that is ending, as far as they can be had."""
    frame = inspect.currentframe()  # Keras hands callbacks no data, so it is read from the variables of `fit`
    while frame and not (frame.f_code.co_name == "fit" and "epoch_iterator" in frame.f_locals):
        frame = frame.f_back
    if not frame:
        return {}
    fit, scores = frame.f_locals, {}
    # The stock `test_step` does not compute what a `train_step` of the user's logs.
    if type(model).train_step is keras.Model.train_step or type(model).test_step is not keras.Model.test_step:
        model._eval_epoch_iterator = fit["epoch_iterator"]  # it has the class weights and `steps_per_epoch`
        scores = _scores(model, "", _use_cached_eval_dataset=True)
        del model._eval_epoch_iterator
    if fit["validation_data"] is not None:
        x, y, weights = keras.utils.unpack_x_y_sample_weight(fit["validation_data"])
        size, steps = fit["validation_batch_size"] or fit["batch_size"], fit["validation_steps"]
        scores |= _scores(model, "val_", x=x, y=y, sample_weight=weights, batch_size=size, steps=steps)
    return scores


def _scores(model: Any, prefix: str, **data: Any) -> dict[str, float]:
    """Empty if the data is exhausted or evaluation fails, which must not break the user's `fit`."""
    batches: list[int] = []
    counter = keras.callbacks.LambdaCallback(on_test_batch_end=lambda batch, logs: batches.append(batch))
    logs = {}
    with suppress(Exception), warnings.catch_warnings(action="ignore"), state_restored(model):
        logs = model.evaluate(**data, verbose=0, callbacks=[counter], return_dict=True)
    return {prefix + name: value for name, value in numbers(logs).items() if batches}


@contextmanager
def state_restored(model: Any) -> Iterator[None]:
    """Put back what evaluating or saving changes: random generators, the model's metrics, a stateful layer's state."""
    shared = global_state.get_global_attribute("global_seed_generator")
    variables = [*model.non_trainable_variables, *model.metrics_variables, *([shared.state] if shared else [])]
    values, python, numpy = [variable.numpy() for variable in variables], random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
        for variable, value in zip(variables, values, strict=True):
            variable.assign(value)
