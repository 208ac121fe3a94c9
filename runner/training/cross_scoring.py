"""Scores a training that keeps its best epoch, so that no row helps to pick the epoch at which it is scored.

The validation rows are cut into two halves. Each half picks its own best epoch, and the other half is scored there.
The best epoch of all rows together would reward a run whose score merely jumps about.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from runner import metrics
from runner.arrays import Array


class CrossScorer:
    def __init__(self, weights: Sequence[Any], names: Sequence[str]) -> None:
        """`names` are those of `metrics.per_epoch`."""
        self._weights, self._names = weights, names
        width = len(names) + 1  # the sums of each metric's terms, and the count of rows
        self._sums = tf.Variable(tf.zeros([2, width]))  # of this epoch, by half
        self._sign = tf.Variable(tf.zeros(width))  # turns a half's sums into the cost that it minimises
        self._lowest = tf.Variable(tf.zeros(2))  # each half's lowest cost so far
        self._scored = tf.Variable(tf.zeros([2, width]))  # by half: the sums of the other half at its best epoch
        self._kept = [tf.Variable(tf.stack([weight.value] * 2)) for weight in weights]  # at each half's best epoch
        self.state = [self._sign, self._lowest, self._scored, *self._kept]

    def start(self, metric: str) -> None:
        """Begin a training whose best epoch is picked by this metric."""
        chosen = np.eye(len(self._names) + 1, dtype=np.float32)[self._names.index(metric)]
        self._sign.assign(-chosen if metric in metrics.HIGHER else chosen)
        self._lowest.assign([np.inf, np.inf])

    def weights_for(self, half: int) -> list[Array]:
        """The weights that score this half: those that the other one picked."""
        return [kept.numpy()[1 - half] for kept in self._kept]

    # The rest is traced, and never run eagerly.

    def observe(self, terms: Any, half: Any) -> None:
        """`terms` is (rows, metrics + 1), and `half` is 0 or 1 for each row."""
        self._sums.assign_add(tf.stack([tf.reduce_sum(terms * own[:, None], axis=0) for own in (1 - half, half)]))

    def end_epoch(self) -> Any:
        """Let each half pick. Returns the sums of all rows, each at the other half's best epoch so far."""
        cost = tf.reduce_sum(self._sums * self._sign, axis=1)
        better = (cost < self._lowest) | tf.equal(self._sums[:, -1], 0)  # an empty half picks the last epoch
        self._lowest.assign(tf.where(better, cost, self._lowest))
        self._scored.assign(tf.where(better[:, None], self._sums[::-1], self._scored))
        for weight, kept in zip(self._weights, self._kept, strict=True):
            kept.assign(tf.where(tf.reshape(better, [2] + [1] * len(weight.shape)), weight.value[None], kept))
        self._sums.assign(tf.zeros_like(self._sums))
        return tf.reduce_sum(self._scored, axis=0)
