"""The compiled engine: Keras's own `train_step` and `test_step` in one XLA program that loops over epochs.

Its inputs are the rows, their number and order, and the count of epochs. All else is a variable or is baked in.
"""

import math
import time
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
import tensorflow as tf

from runner.arrays import Array
from runner.recipe import Recipe
from runner.records import digest
from runner.training import fast_lstm, fast_ops, program_cache
from runner.training.batch_loops import ExactLoop, MaskedLoop, can_mask
from runner.training.batches import Batches, Orders, Part, Units, block_epochs
from runner.training.model_state import CURVE, HIDDEN, Logs, ModelState

if TYPE_CHECKING:
    from runner.training.monitor import Monitor

CALL_SECONDS = 0.25  # seconds between returns to Python


class Compiled:
    def __init__(self, state: ModelState, batches: Batches, recipe: Recipe) -> None:
        self._state, self._recipe, self._validated = state, recipe, batches.validated
        # XLA runs a convolution several times slower inside a loop, so there only the steps are compiled.
        self._stepwise = any("Conv" in type(layer).__name__ for layer in state.model._flatten_layers())
        counts_rows = any("r2" in str(call.name).lower() for call in recipe.metrics)
        self._masked = not recipe.custom and not recipe.own_callbacks and not counts_rows and can_mask(state)
        self._chunk = batches.chunk
        self._widths: dict[str, int] = {}  # the columns of the history
        self._pace = 1e-8 * state.size * len(batches.fold.train)  # seconds an epoch: a high guess, until one is timed
        self._programs: dict[tuple[int, int], Any] = {}  # by the rows of `_parts`

    def _parts(self, batches: Batches) -> tuple[Part, Part]:
        return batches.padded if self._masked else (batches.train, batches.held)

    def _batch_size(self, rows: int) -> int:
        return min(self._recipe.batch_size or rows, rows)

    def _arguments(self, batches: Batches, orders: Array) -> tuple[Any, ...]:
        """The program's inputs, to train an epoch for each of `orders`."""
        train, held = self._parts(batches)
        rows = train.y.shape[0]
        filled = np.zeros((block_epochs(rows), rows + -rows % self._batch_size(rows)), np.int32)
        filled[: len(orders), : orders.shape[1]] = orders
        counts = len(orders), self._recipe.epoch_rows(len(batches.fold.train)), len(batches.fold.held)
        return train, held, batches.units, tf.constant(filled), tf.constant(counts)

    def _program(self, batches: Batches) -> Any:
        train, held = self._parts(batches)
        if (rows := (train.y.shape[0], held.y.shape[0])) not in self._programs:
            arguments = self._arguments(batches, np.zeros((0, 0), np.int32))  # it trains for no epoch
            function = tf.function(self._epochs, jit_compile=not self._stepwise, autograph=False)
            key = digest(self._recipe.program, batches.fold.shapes, rows)
            self._programs[rows] = program_cache.compiled(function, arguments, key)
        return self._programs[rows]

    def train(self, batches: Batches, orders: Orders, epochs: int, callbacks: list[Any], monitor: Monitor) -> None:
        model = self._state.model
        model.stop_training = False
        if callbacks:
            self._epoch_by_epoch(batches, orders, epochs, [*callbacks, monitor], monitor)
            return
        self._program(batches)
        monitor.begin()
        while monitor.epoch < epochs and not model.stop_training:
            count = min(monitor.next_stop() - monitor.epoch, max(1, int(CALL_SECONDS / max(self._pace, 1e-9))))
            monitor.on_epochs_end(self._run_epochs(batches, orders, monitor.epoch, count))

    def _epoch_by_epoch(
        self, batches: Batches, orders: Orders, epochs: int, callbacks: list[Any], monitor: Monitor
    ) -> None:
        model, logs = self._state.model, {}
        each = keras.callbacks.CallbackList(
            callbacks, add_history=True, model=model, verbose=0, epochs=epochs, steps=batches.steps(self._recipe)
        )
        each.on_train_begin()
        self._program(batches)  # as in `fit`, what a callback has done to the model by now counts
        monitor.begin()
        for epoch in range(monitor.epoch, epochs):
            each.on_epoch_begin(epoch)
            columns = self._run_epochs(batches, orders, epoch, 1)
            monitor.hidden = {name: columns.pop(name) for name in list(columns) if name.startswith(HIDDEN)}
            logs = {name: float(values[0]) for name, values in columns.items()}
            if self._validated:
                each.on_test_begin()
                each.on_test_end({name[4:]: value for name, value in logs.items() if name.startswith("val_")})
            each.on_epoch_end(epoch, logs)
            if model.stop_training:
                break
        each.on_train_end(logs)

    def _run_epochs(self, batches: Batches, orders: Orders, epoch: int, count: int) -> dict[str, Array]:
        """Train at most `count` epochs: fewer at the end of a block of orders, or on an early stop."""
        began = time.perf_counter()
        block, first = divmod(epoch, block_epochs(orders.rows))
        count = min(count, block_epochs(self._parts(batches)[0].y.shape[0]))
        reached, history = self._program(batches)(*self._arguments(batches, orders.block(block)[first:][:count]))
        history = history.numpy()[: int(reached)]
        self._pace = (time.perf_counter() - began) / len(history)
        columns = np.split(history, np.cumsum(list(self._widths.values()))[:-1], axis=1)
        return {
            name: values if name == CURVE else values[:, 0] for name, values in zip(self._widths, columns, strict=True)
        }

    def _epochs(self, train: Part, held: Part, units: Units, orders: Any, counts: Any) -> tuple[Any, Any]:
        # This compiles once for all `counts`. That needs a history of fixed size, and loops that start at 0: XLA bakes
        # in whatever else decides where a slice begins.
        epochs, *rows = tf.unstack(counts)
        if not self._masked:
            rows = [self._recipe.epoch_rows(train.y.shape[0]), held.y.shape[0]]

        def body(index: Any, history: Any) -> tuple[Any, Any]:
            logs = self._train_epoch(train, orders, index, rows[0]) | self._validate(held, units, rows[1])
            logs |= self._state.end_epoch(logs.get("loss", 0.0), units)
            self._widths = {name: value.shape.num_elements() for name, value in logs.items()}
            return index + 1, history.write(index, tf.concat([tf.reshape(v, [-1]) for v in logs.values()], axis=0))

        def is_running(index: Any, _: Any) -> Any:
            return tf.logical_and(index < epochs, self._state.is_running())

        # XLA translates the loop twice unless it is told the width. Only the user's own `train_step` can add logs.
        width = None if self._recipe.custom else [1 + self._validated + self._state.logged_values(units)]
        empty = tf.TensorArray(tf.float32, orders.shape[0], element_shape=width)
        reached, history = tf.while_loop(is_running, body, (0, empty))
        return reached, history.stack()

    @property
    def _loop(self) -> MaskedLoop | ExactLoop:
        return (MaskedLoop if self._masked else ExactLoop)(self._state.model, self._stepwise)

    def _train_epoch(self, train: Part, orders: Any, epoch: Any, rows: Any) -> Logs:
        state, capacity = self._state, train.y.shape[0]

        def shuffled(start: Any, size: int) -> Part:
            # Under XLA, `orders[epoch, start:]` ignores `start` in silence.
            chosen = tf.slice(orders, [epoch, start], [1, size])[0]
            return train if size == capacity else train.map(lambda values: tf.gather(values, chosen))

        def step(batch: Part, factor: Any) -> Logs:
            with (
                fast_ops.replaced() if capacity >= fast_ops.FEWEST_ROWS else nullcontext(),
                nullcontext() if self._recipe.custom else fast_lstm.replaced(),  # it has no second derivative
            ):
                return dict(state.train_step(batch.for_keras(factor)))

        if state.average:
            state.average.swap_out()
        logs = self._loop.run(step, shuffled, rows, self._batch_size(capacity), orders.shape[1])
        if state.average:
            state.average.swap_in()
        return logs

    def _validate(self, held: Part, units: Units, rows: Any) -> Logs:
        state, capacity = self._state, held.y.shape[0]

        def in_order(start: Any, size: int) -> Part:
            return held.map(lambda v: tf.slice(v, [start] + [0] * (v.shape.rank - 1), [size, *v.shape[1:]]))

        def step(batch: Part, factor: Any) -> Logs:
            x, y, *weight = batch.for_keras(factor)
            if self._masked and self._validated:  # all that a stock `test_step` does, without a second forward pass
                return {"loss": state.model.compute_loss(x, y, state.observe(batch, units), *weight, training=False)}
            state.observe_again(batch, units)
            return state.model.test_step((x, y, *weight)) if self._validated else {}

        even = math.ceil(capacity / math.ceil(capacity / self._chunk))  # so that few rows are computed in vain
        logs = self._loop.run(step, in_order, rows, even if self._masked else self._chunk, capacity)
        return {f"val_{name}": value for name, value in logs.items() if self._validated}
