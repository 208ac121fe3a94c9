"""A fold's rows as TensorFlow takes them: tensors in memory, or the user's tf.data datasets."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from runner import usercode
from runner.arrays import Array
from runner.errors import InputError
from runner.folds import Fold, Rows
from runner.recipe import ClassWeight, Recipe
from runner.training.streams import typed

BLOCK_ROWS = 2**17


def block_epochs(rows: int) -> int:
    """How many epochs are drawn at once. Changing this changes results."""
    return max(1, min(512, BLOCK_ROWS // rows))


@dataclass(frozen=True)
class Orders:
    """The order of the rows in each epoch. It follows from the seed and the epoch alone, on both engines."""

    rows: int
    seed: int | None  # None: the rows keep their order

    def block(self, index: int) -> Array:
        """(block_epochs, rows)"""
        draw = _kept_block if self.rows <= BLOCK_ROWS or self.seed is None else _block
        return draw(self.rows, self.seed, 0 if self.seed is None else index)

    def from_epoch(self, epoch: int) -> Iterator[Array]:
        first, skipped = divmod(epoch, block_epochs(self.rows))
        yield from self.block(first)[skipped:]
        for index in count(first + 1):
            yield from self.block(index)


def _block(rows: int, seed: int | None, index: int) -> Array:
    orders = np.tile(np.arange(rows), (block_epochs(rows), 1))
    if seed is not None:
        np.random.default_rng([seed, index]).permuted(orders, axis=1, out=orders)
    return orders.astype(np.int32)


_kept_block = lru_cache(maxsize=64)(_block)  # runs of one seed share their orders


class Part(NamedTuple):
    x: Any
    y: Any  # scaled
    half: Any  # 0 or 1 for each row, as in `Fold.halves`
    weight: Any = None  # of each row

    def map(self, function: Callable[[Any], Any]) -> Part:
        return Part(*(None if values is None else function(values) for values in self))

    def for_keras(self, factor: Any = 1.0) -> tuple[Any, ...]:
        """A batch as `train_step` takes it, with the weights multiplied by `factor`."""
        return (self.x, self.y) if self.weight is None else (self.x, self.y, self.weight * factor)


class Units(NamedTuple):
    """What differs between folds of one size, beside their rows."""

    mean: Any  # of the target, in float64
    scale: Any
    grid: Any  # the scaled inputs of the fitted curve; none without a `Fold.grid`
    class_weights: Any  # (classes,)


class Batches:
    def __init__(self, fold: Fold, class_weight: ClassWeight = None) -> None:
        self.fold = fold
        self.validated = bool(len(fold.validation))
        by_class, weight = _class_weights(fold, class_weight), fold.train.weight
        if class_weight is not None:
            weight = by_class[fold.train.y[:, 0].astype(int)] * (1 if weight is None else weight)
        self.train = self._part(fold.train, False, weight)
        self.held = self._part(fold.held, fold.halves(len(fold.held)), fold.held.weight)
        grid = fold.train.x[:0]
        if fold.grid is not None:  # a second input is the flag for a missing value
            grid = fold.x_scaling.apply(np.pad(fold.grid[:, None], ((0, 0), (0, grid.shape[1] - 1))))
        floats = (tf.constant(each, tf.float32) for each in (fold.y_scaling.scale, grid, by_class))
        self.units = Units(tf.constant(fold.y_scaling.mean), *floats)
        # Rows that are scored at once: few enough for the cache, and for the activations of a network on images.
        self.chunk = int(np.clip(2**18 // max(1, math.prod(fold.frame.shape)), 32, 4096))

    def _part(self, rows: Rows, half: Array | bool, weight: Array | None) -> Part:
        shared = rows.x.ctypes.data % 64 == 0 and rows.x.flags.writeable and rows.x.flags.c_contiguous
        x = tf.experimental.dlpack.from_dlpack(rows.x.__dlpack__()) if shared else tf.constant(rows.x)
        y, half = self.fold.y_scaling.apply(rows.y), np.broadcast_to(half, len(rows))
        others = Part(None, y, half, weight).map(lambda values: tf.constant(values.astype(np.float32)))
        return others._replace(x=tf.identity(x))

    @cached_property
    def padded(self) -> tuple[Part, Part]:
        """`train` and `held`, with their last rows repeated up to `Fold.padded_rows`."""

        def pad(part: Part, rows: int) -> Part:
            places = np.minimum(np.arange(rows), part.y.shape[0] - 1)
            return part if rows == part.y.shape[0] else part.map(lambda values: tf.gather(values, places))

        return pad(self.train, self.fold.padded_rows[0]), pad(self.held, self.fold.padded_rows[1])

    def steps(self, recipe: Recipe) -> int | None:
        """Steps per epoch."""
        return recipe.steps(len(self.fold.train))

    def training(self, recipe: Recipe, orders: Orders, epoch: int) -> Any:
        """The batches of every epoch from `epoch` on, as a dataset."""
        size, columns = recipe.batch_size or orders.rows, self.train.for_keras()

        def cut(order: Any) -> Any:
            starts = tf.data.Dataset.range(0, recipe.epoch_rows(orders.rows), size, output_type=tf.int32)
            return starts.map(lambda start: order[start : start + size])

        spec = tf.TensorSpec([orders.rows], tf.int32)
        epochs = tf.data.Dataset.from_generator(lambda: orders.from_epoch(epoch), output_signature=spec)
        return epochs.flat_map(cut).map(lambda rows: tuple(tf.gather(v, rows) for v in columns)).prefetch(2)

    def validation(self) -> Any:
        """The validation rows as a dataset."""
        columns, starts = self.held.for_keras(), tf.data.Dataset.range(0, len(self.fold.held), self.chunk)
        return starts.map(lambda start: tuple(v[start : start + self.chunk] for v in columns))

    def chunks(self, held: bool) -> Iterator[Part]:
        part = self.held if held else self.train
        if part.y.shape[0] <= self.chunk:
            yield part
        else:
            starts = range(0, len(part.y), self.chunk)
            yield from (part.map(itemgetter(slice(start, start + self.chunk))) for start in starts)

    def predictions(self, held: bool, predict: Any) -> tuple[Array, Array]:
        """The targets in their own units, and what `predict` gives for their rows."""
        rows = self.fold.held if held else self.fold.train
        chunks = (tf.constant(rows.x[start : start + self.chunk]) for start in range(0, len(rows), self.chunk))
        return rows.y, np.concatenate([predict(x).numpy() for x in chunks])


def _class_weights(fold: Fold, class_weight: ClassWeight) -> Array:
    """A weight for each class. `balanced` gives every class the same total weight."""
    if class_weight != "balanced":
        return np.array(class_weight or [1.0] * len(fold.task.classes))
    totals = np.bincount(fold.train.y[:, 0].astype(int), fold.train.weight, len(fold.task.classes))
    return np.asarray(totals.sum() / np.count_nonzero(totals) / np.where(totals, totals, np.inf))


class StreamBatches(Batches):
    """Nothing is scaled or shuffled here: that is up to the user's datasets."""

    def __init__(self, fold: Fold, class_weight: ClassWeight = None) -> None:
        if class_weight is not None:
            raise InputError("this does not apply to tf.data datasets.", ("parameters", "class_weight"))
        super().__init__(fold)
        assert fold.stream
        self._train, self._validation = (typed(each) for each in usercode.load(fold.stream)())

    def steps(self, recipe: Recipe) -> int | None:
        return None

    def training(self, recipe: Recipe, orders: Orders, epoch: int) -> Any:
        return self._train.rebatch(recipe.batch_size, recipe.drop_remainder).prefetch(2)

    def validation(self) -> Any:
        return self._validation.rebatch(self.chunk)

    def chunks(self, held: bool) -> Iterator[Part]:
        for index, (x, y) in enumerate((self._validation if held else self._train).rebatch(self.chunk)):
            yield Part(x, y, tf.cast((index * self.chunk + tf.range(len(y))) % 2, tf.float32))

    def predictions(self, held: bool, predict: Any) -> tuple[Array, Array]:
        y, predicted = zip(*((part.y.numpy(), predict(part.x).numpy()) for part in self.chunks(held)), strict=True)
        return np.concatenate(y, dtype=np.float64), np.concatenate(predicted)
