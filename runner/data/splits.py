"""Which rows train, validate and test. scikit-learn is slow to import, so only the functions that use it do."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from runner import wording
from runner.config.data import DataSettings
from runner.dataset import Array
from runner.errors import InputError


@dataclass(frozen=True)
class Split:
    """Row numbers, each array ascending."""

    folds: Sequence[tuple[Array, Array]]  # training and validation rows
    rest: Array  # all but the test rows
    test: Array


def split_rows(count: int, labels: Array | None, groups: Array | None, settings: DataSettings) -> Split:
    """Split whole groups, where a row without one is its own. A group's class is that of its first row.

    The test rows are drawn first, so they do not depend on `validation` or `folds`.
    """
    unit_of = np.arange(count) if groups is None else groups
    if labels is not None and groups is not None:
        labels = labels[np.unique(groups, return_index=True)[1]]
    units = np.arange(unit_of.max() + 1)
    tested, validated = (
        max(1, round(share * len(units))) if share else 0 for share in (settings.test, settings.validation)
    )
    _check_sizes(len(units), tested, validated, "row" if groups is None else "group", settings)
    rest, test = _hold_out(units, tested, labels, settings)
    folds = _k_fold(rest, labels, settings) if settings.folds else [_hold_out(rest, validated, labels, settings)]

    def rows(chosen: Array) -> Array:
        return np.flatnonzero(np.isin(unit_of, chosen, kind="table"))

    split = Split([(rows(train), rows(validation)) for train, validation in folds], rows(rest), rows(test))
    pairs = [*split.folds, (split.rest, split.test)]
    if settings.split == "ordered" and any(len(held) and held[0] < train[-1] for train, held in pairs):
        raise InputError(
            "the groups are interleaved, so no split keeps both the last rows back and each group whole. "
            "Remove `data.group` or `data.split`.",
            ("data", "group"),
        )
    return split


def _check_sizes(units: int, tested: int, validated: int, noun: str, settings: DataSettings) -> None:
    if settings.folds:
        if units - tested < settings.folds + (settings.split == "ordered"):
            available = wording.count(units - tested, noun) + (" beside the test rows" if tested else "")
            raise InputError(f"cannot make {settings.folds} folds of {available}. Use fewer.", ("data", "folds"))
    elif units - tested - validated < 1:
        key = "test" if tested else "validation"
        raise InputError(
            f"with {wording.count(units, noun)}, none is left to train on. Set `data.{key}: 0`.", ("data", key)
        )


def _hold_out(units: Array, count: int, labels: Array | None, settings: DataSettings) -> tuple[Array, Array]:
    if not count or settings.split == "ordered":
        return units[: len(units) - count], units[len(units) - count :]
    from sklearn.model_selection import train_test_split

    pool, strata = units, None
    if labels is not None:
        own = labels[units]
        sizes = np.bincount(own)
        shared, classes = sizes[own] > 1, int((sizes > 1).sum())
        if classes <= count <= shared.sum() - classes:
            pool, strata = units[shared], own[shared]  # the only row of a class trains
        elif count < len(units) - len(np.unique(own)):
            pool = np.delete(units, np.unique(own, return_index=True)[1])  # too few to stratify: each class trains
    held = train_test_split(pool, test_size=count, random_state=settings.seed, stratify=strata)[1]
    return units[~np.isin(units, held, kind="table")], held


def _k_fold(units: Array, labels: Array | None, settings: DataSettings) -> list[tuple[Array, Array]]:
    from sklearn.model_selection import KFold, StratifiedKFold, TimeSeriesSplit

    own = None if labels is None else labels[units]
    if settings.split == "ordered":
        splitter = TimeSeriesSplit(settings.folds)
    else:
        stratified = own is not None and np.bincount(own).max() >= settings.folds
        splitter = (StratifiedKFold if stratified else KFold)(settings.folds, shuffle=True, random_state=settings.seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of rare classes, which get a note
        return [(units[train], units[validation]) for train, validation in splitter.split(units, own)]
