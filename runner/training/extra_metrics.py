"""The config's extra Keras metrics. They see the target in its own units, or the probabilities of classes."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from runner import metrics, usercode
from runner.errors import InputError
from runner.folds import Fold
from runner.models.calls import make
from runner.recipe import Call


class ExtraMetric:
    def __init__(self, call: Call, fold: Fold) -> None:
        self._type = fold.frame.output_type if isinstance(call.name, str) else "float32"
        made = make(call, "metric", **({"dtype": self._type} if self._type != "float32" else {}))
        self._metric = made if isinstance(made, keras.Metric) else keras.metrics.MeanMetricWrapper(made)
        self._stock = type(made).__name__ if isinstance(call.name, str) else ""
        self._classes = len(fold.task.classes)
        if self._stock in ("IoU", "MeanIoU"):
            raise InputError(f"{call} takes class numbers. Use BinaryIoU, OneHotIoU or OneHotMeanIoU.", call.origin)
        by_class = "Categorical" in self._stock or "OneHot" in self._stock
        self._columns = self._classes > 2 or (self._classes and by_class)  # whether it takes a column for each class
        if isinstance(made, keras.metrics.FBetaScore) and not self._columns and made.threshold is None:
            made.threshold = 0.5  # or the one column is always the largest
        try:  # some make their variables at the first update
            self.update(tf.constant(fold.train.y[:1], tf.float32), tf.fill([1, fold.task.outputs], np.float32(0.5)))
            self.take()
        except (ValueError, tf.errors.OpError) as error:
            if not self._stock:
                raise
            raise InputError(f"{call} does not suit this target: {usercode.gist(error)}", call.origin) from None

    def update(self, y: Any, outputs: Any, weight: Any = None) -> None:
        """Stock metrics get one column for two classes and else one-hot targets, unless their names say otherwise.

        `weight` is (rows,), and becomes Keras's `sample_weight`.
        """
        y, outputs = tf.cast(y, self._type), tf.cast(outputs, self._type)
        if self._stock and self._columns:
            outputs = metrics.per_class(outputs, keras.ops)
            y = y if "Sparse" in self._stock else tf.one_hot(tf.cast(y[:, 0], tf.int32), self._classes)
        elif self._classes == 2:
            outputs = outputs[:, -1:]
        weighted = {} if weight is None else {"sample_weight": tf.cast(weight, self._type)}
        self._metric.update_state(y, outputs, **weighted)

    def take(self) -> Any:
        """The result, as a mean where it has a value a class. The metric then starts afresh."""
        result = tf.reduce_mean(tf.cast(self._metric.result(), tf.float32))
        self._metric.reset_state()
        return result


def make_extra_metrics(calls: tuple[Call, ...], fold: Fold) -> dict[str, ExtraMetric]:
    return {metrics.column(call): ExtraMetric(call, fold) for call in calls}
