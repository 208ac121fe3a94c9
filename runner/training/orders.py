"""The order of rows in each epoch. It follows from the seed and the epoch alone, and both engines use it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import count

import numpy as np

from runner.dataset import Array


def block_epochs(rows: int) -> int:
    """How many epochs are drawn at once. Changing this changes results."""
    return max(1, min(512, 2**17 // rows))


@dataclass(frozen=True)
class Orders:
    rows: int
    seed: int | None  # None: the rows keep their order

    def block(self, index: int) -> Array:
        """(block_epochs, rows)"""
        return _block(self.rows, self.seed, 0 if self.seed is None else index)

    def from_epoch(self, epoch: int) -> Iterator[Array]:
        first, skipped = divmod(epoch, block_epochs(self.rows))
        yield from self.block(first)[skipped:]
        for index in count(first + 1):
            yield from self.block(index)


@lru_cache(maxsize=8)
def _block(rows: int, seed: int | None, index: int) -> Array:
    orders = np.tile(np.arange(rows), (block_epochs(rows), 1))
    if seed is not None:
        np.random.default_rng([seed, index]).permuted(orders, axis=1, out=orders)
    return orders.astype(np.int32)
