"""The reference engine: `model.fit` on a tf.data pipeline."""

from typing import TYPE_CHECKING, Any

import keras
import tensorflow as tf

from runner.recipe import Recipe
from runner.training.batches import Batches, Orders
from runner.training.model_state import HIDDEN, Logs, ModelState
from runner.training.optimizers import WeightAverage

if TYPE_CHECKING:
    from runner.training.monitor import Monitor


class _Swap(keras.callbacks.Callback):
    """Swaps the averaged weights in after each epoch's training, and out before the next."""

    def __init__(self, average: WeightAverage) -> None:
        super().__init__()
        self.on_epoch_begin = lambda *_: average.swap_out()
        self.on_test_begin = self.on_epoch_end = lambda *_: average.swap_in()


class Fit:
    def __init__(self, state: ModelState, recipe: Recipe, steps_per_call: int, jit: bool) -> None:
        self._state, self._recipe = state, recipe
        self._observe = tf.function(state.observe_again, jit_compile=jit, autograph=False)
        self._end_epoch = tf.function(state.end_epoch, autograph=False)
        state.model.jit_compile, state.model.steps_per_execution = jit, steps_per_call
        state.model.train_function = state.model.test_function = None

    def train(self, batches: Batches, orders: Orders, epochs: int, callbacks: list[Any], monitor: Monitor) -> None:
        def end_epoch(_: int, logs: Logs) -> None:
            for part in batches.chunks(held=True):
                self._observe(part, batches.units)
            added = self._end_epoch(tf.constant(logs.get("loss", 0.0), tf.float32), batches.units)
            monitor.hidden = {name: added.pop(name).numpy()[None] for name in list(added) if name.startswith(HIDDEN)}
            logs.update({name: float(value) for name, value in added.items()})

        hooks = [keras.callbacks.LambdaCallback(on_epoch_end=end_epoch), *callbacks, monitor]
        monitor.begin()
        self._state.model.fit(
            batches.training(self._recipe, orders, monitor.epoch),
            steps_per_epoch=batches.steps(self._recipe),
            validation_data=batches.validation() if batches.validated else None,
            initial_epoch=monitor.epoch,
            epochs=epochs,
            callbacks=[_Swap(self._state.average), *hooks] if self._state.average else hooks,
            shuffle=False,
            verbose=0,
        )
