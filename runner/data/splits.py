"""Chooses the kind of split and splits the rows. scikit-learn is slow to import, so it is imported on use."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from runner import wording
from runner.arrays import Array
from runner.config.data import DataSettings
from runner.data.roles import Selection
from runner.data.series import Series
from runner.errors import InputError

MOST_LEFT_OVER = 0.05  # the share of rows that may go unvalidated to make folds equal


@dataclass(frozen=True)
class Split:
    """Row numbers, each array ascending or, in a split by time, in order of time."""

    folds: Sequence[tuple[Array, Array]]  # training and validation rows
    rest: Array  # all but the test rows
    test: Array


@dataclass(frozen=True)
class Strategy:
    kind: Literal["random", "stratified", "ordered", "grouped", "given"]
    reason: str  # a sentence or two, shown to the user
    groups: Array | None = None  # rows with the same number stay together
    times: Array | None = None  # of a split by time; any other ordered split follows the rows
    notable: bool = False  # whether the data led to it, so that the user may not expect it


def choose_strategy(data: Selection, settings: DataSettings, series: Series | None, copies: Array | None) -> Strategy:
    """How to split the rows, and why. `series` and `copies` are those of the main table."""
    strategy = _main_table_strategy(data, settings, series, copies)
    if not data.from_files:
        return strategy
    sources = " ".join(f"The {role} rows are those of {file}." for role, file in settings.held_files.items())
    if not _keeps_rows_back(settings):
        return Strategy("ordered" if settings.split == "ordered" else "given", sources, data.groups)
    groups = strategy.groups
    if groups is not None:  # where copies stay together, each row of another file is a group of its own
        groups = np.append(groups, groups.max() + 1 + np.arange(len(data.y) - len(groups)))
    return replace(strategy, reason=f"{strategy.reason} {sources}", groups=groups)


def _keeps_rows_back(settings: DataSettings) -> bool:
    """Whether any rows of the main table are kept back."""
    return bool(settings.folds or settings.validation_share or settings.test_share)


def _main_table_strategy(
    data: Selection, settings: DataSettings, series: Series | None, copies: Array | None
) -> Strategy:
    if settings.split == "ordered":
        return Strategy("ordered", "The last rows are kept back, as `data.split` says.", data.groups)
    if data.groups is not None:
        return Strategy("grouped", "Split at random, keeping the groups of `data.group` whole.", data.groups)
    shuffled: Literal["stratified", "random"] = "stratified" if data.task.classes else "random"
    if settings.split == "random":
        return Strategy(shuffled, "Split at random, as `data.split` says.")
    if not _keeps_rows_back(settings):
        return Strategy(shuffled, "No rows are kept back.")
    rows, least = data.own_rows, 2 * ((settings.folds or 2) + 1) / (1 - settings.test_share)
    if series and rows >= least:
        reason = (
            f"Split by time, since {series.reason}: the latest rows are kept back. "
            "If new rows will not be later ones, set data.split to random."
        )
        return Strategy("ordered", reason, times=series.times, notable=True)
    if copies is not None and (distinct := int(copies.max()) + 1) >= least:
        reason = (
            f"Split at random, keeping equal rows together: {rows - distinct:,} of {rows:,} rows repeat another, "
            "far more than chance explains. If they are separate observations, set data.split to random."
        )
        return Strategy("grouped", reason, copies, notable=True)
    if series:
        return Strategy(shuffled, "Split at random, since there are too few rows to split by time.")
    why = f"{data.dates[0].name!r} does not make the rows a series" if data.dates else "no column holds dates"
    return Strategy(shuffled, f"Split at random, since {why}.")


def split_data(data: Selection, strategy: Strategy, settings: DataSettings) -> Split:
    """Split the main table, and add the rows of `data.validation` and `data.test` where those are files."""
    count = data.own_rows
    labels = data.y[:count, 0].astype(int) if data.task.classes else None
    own = strategy if strategy.groups is None else replace(strategy, groups=strategy.groups[:count])
    split = _split_rows(count, labels, own, settings)
    if (validation := data.from_files.get("validation")) is not None:
        split = Split([(split.rest, validation)], np.append(split.rest, validation), split.test)
    split = replace(split, test=data.from_files.get("test", split.test))
    if data.weight is not None:
        _check_weights(split, data.weight)
    return split


def _check_weights(split: Split, weight: Array) -> None:
    parts = [pair for fold in split.folds for pair in zip(("training", "validation"), fold, strict=True)]
    for role, rows in (*parts, ("test", split.test)):
        if len(rows) and not weight[rows].any():
            message = f"one part of the split has {wording.count(len(rows), f'{role} row')}, all with a weight of 0."
            raise InputError(f"{message} Remove the rows whose weight is 0.", ("data", "weight"))


def _split_rows(count: int, labels: Array | None, strategy: Strategy, settings: DataSettings) -> Split:
    """Split whole groups, where a row without one is its own. A group's class is that of its first row.

    The test rows are drawn first, so they do not depend on `validation` or `folds`.
    """
    groups = strategy.groups
    unit_of = np.arange(count) if groups is None else groups
    if labels is not None and groups is not None:
        labels = labels[np.unique(groups, return_index=True)[1]]
    units = np.arange(unit_of.max() + 1)
    tested, validated = (
        max(1, round(share * len(units))) if share else 0 for share in (settings.test_share, settings.validation_share)
    )
    ordered = strategy.kind == "ordered"
    _check_sizes(len(units), tested, validated, "row" if groups is None else "group", ordered, settings)
    if strategy.times is not None:
        order = np.argsort(strategy.times, kind="stable")
        return _in_order(order, strategy.times[order], tested, validated, settings.folds)
    if ordered:
        parts = _in_order(units, units, tested, validated, settings.folds)
        folds, rest, test = parts.folds, parts.rest, parts.test
    else:
        rest, test = _hold_out(units, tested, labels, settings)
        folds = _k_fold(rest, labels, settings) if settings.folds else [_hold_out(rest, validated, labels, settings)]
        if settings.folds:
            folds = _equal_folds(folds, np.bincount(unit_of), labels, settings.seed)

    def rows(chosen: Array) -> Array:
        return np.flatnonzero(np.isin(unit_of, chosen, kind="table"))

    split = Split([(rows(train), rows(validation)) for train, validation in folds], rows(rest), rows(test))
    pairs = [*split.folds, (split.rest, split.test)]
    if ordered and any(len(held) and held[0] < train[-1] for train, held in pairs):
        raise InputError(
            "the groups are interleaved, so no split keeps both the last rows back and each group whole. "
            "Remove `data.group` or `data.split`.",
            ("data", "group"),
        )
    return split


def _check_sizes(units: int, tested: int, validated: int, noun: str, ordered: bool, settings: DataSettings) -> None:
    if settings.folds:
        if units - tested < settings.folds + ordered:
            available = wording.count(units - tested, noun) + (" beside the test rows" if tested else "")
            raise InputError(f"cannot make {settings.folds} folds of {available}. Use fewer.", ("data", "folds"))
    elif units - tested - validated < 1:
        key = "test" if tested else "validation"
        raise InputError(
            f"with {wording.count(units, noun)}, none is left to train on. Set `data.{key}: 0`.", ("data", key)
        )


def _in_order(units: Array, times: Array, tested: int, validated: int, folds: int | None) -> Split:
    """Keep the last units back, and chain folds forward. `times` ascend, and equal ones stay together if they can."""
    end = _between_times([len(units) - tested], times)[0] if tested else len(units)
    size = end // (folds + 1) if folds else min(validated, end - 1)
    starts = _between_times([end - size * i for i in range(folds or 1, 0, -1)], times[:end]) if size else [end]
    pairs = zip(starts, [*starts[1:], end], strict=True)
    return Split([(units[:start], units[start:stop]) for start, stop in pairs], units[:end], units[end:])


def _between_times(cuts: list[int], times: Array) -> list[int]:
    """Move each cut to the nearest change of time, unless that leaves a part empty."""
    changes = np.flatnonzero(times[1:] != times[:-1]) + 1
    moved = [int(changes[np.abs(changes - cut).argmin()]) for cut in cuts if len(changes)]
    return moved if len(set(moved)) == len(cuts) else cuts


def _hold_out(units: Array, count: int, labels: Array | None, settings: DataSettings) -> tuple[Array, Array]:
    if not count:
        return units, units[:0]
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
    from sklearn.model_selection import KFold, StratifiedKFold

    own = None if labels is None else labels[units]
    stratified = own is not None and np.bincount(own).max() >= (settings.folds or 0)
    splitter = (StratifiedKFold if stratified else KFold)(settings.folds, shuffle=True, random_state=settings.seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of rare classes, which get a note
        return [(units[train], units[validation]) for train, validation in splitter.split(units, own)]


def _equal_folds(
    folds: Sequence[tuple[Array, Array]], sizes: Array, labels: Array | None, seed: int
) -> Sequence[tuple[Array, Array]]:
    """Folds of one shape share a compiled program. So larger folds pass single rows to smaller ones, or to training.

    `sizes` has each unit's number of rows. Where too few units are single rows, the folds stay as they are.
    """
    totals = np.array([sizes[validation].sum() for _, validation in folds])
    size, left_over = divmod(totals.sum(), len(folds))
    if left_over > MOST_LEFT_OVER * totals.sum():
        return folds
    random, spare, kept = np.random.RandomState(seed), list[int](), []
    for (_, validation), surplus in zip(folds, np.maximum(0, totals - size), strict=True):
        single = random.permutation(validation[sizes[validation] == 1])
        if labels is not None and surplus == 1:  # a rare class keeps its rows
            single = single[labels[single] == np.bincount(labels[validation]).argmax()]
        if len(single) < surplus:
            return folds
        spare += single[:surplus].tolist()
        kept.append(np.setdiff1d(validation, single[:surplus]))
    taken = np.split(np.array(spare, int), np.maximum(0, size - totals).cumsum())
    validations = [np.append(own, more) for own, more in zip(kept, taken, strict=False)]
    return [(np.setdiff1d(np.concatenate(folds[0]), validation), validation) for validation in validations]
