"""Summarises a column for the user, and says whether it can be a feature."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from runner import wording
from runner.data.embedding_inputs import MANY_LEVELS
from runner.errors import InputError
from runner.tables.table import Table
from runner.tables.variables import Variable

Role = Literal["feature", "target", "group", "weight", "left out"]

MAX_LEVELS = 1000
MAX_EMBEDDED_LEVELS = 100_000
MOST_ONE_HOT_CELLS = 5 * 10**7  # of one column, where `TableEmbedding` can take it as a code
MAX_ONE_HOT = 10_000
MAX_ONE_HOT_CELLS = 10**9
ID_NAME = re.compile(r"(?i:(.*[ _.-])?(id|uuid|guid)|id[ _.-].*)|.*[a-z](Id|ID)")
COUNTER_NAME = re.compile(
    r"(?i)unnamed: \d+|#|index|idx|key|serial|obs|n[or]\.?|row[ _.]?(names?|num|number)?|.*[ _.](no|nr)\.?"
)
EMPTY = "no values"


@dataclass(frozen=True)
class Column:
    """How one column was read, as `sweeplab data` shows it."""

    name: str
    role: Role
    kind: str  # number, category, boolean, date, time, array, or text for a column that is left out
    gaps: int  # the number of missing values
    detail: str  # the range, the levels, or why it is left out


def why_unusable(variable: Variable, most_levels: int) -> str:
    """Why a column is left out by default. Empty if it is a feature."""
    absent = variable.is_missing
    count, levels = int((~absent).sum()), len(variable.levels)
    if not count:
        return EMPTY
    if variable.kind == "number" and (ID_NAME.fullmatch(variable.name) or COUNTER_NAME.fullmatch(variable.name)):
        values = variable.values[~absent]
        unique = len(np.unique(values)) == count
        return "an identifier" if unique and not (values % 1).any() else ""
    if levels == 1 and not absent.any():
        return "the same in every row"
    if levels == count > 2:
        return "an identifier or free text: every value differs"
    if levels > max(20, count / 2):
        return f"free text or an identifier: {levels:,} values in {count:,} rows"
    return f"{levels:,} levels, over the limit of {most_levels:,}" if levels > most_levels else ""


def too_wide_for_one_hot(feature: Variable) -> bool:
    levels = len(feature.levels)
    large = levels > MAX_LEVELS or levels * len(feature.values) > MOST_ONE_HOT_CELLS
    return large and MANY_LEVELS < levels <= MAX_EMBEDDED_LEVELS


def describe(variable: Variable, role: Role, reason: str = "") -> Column:
    absent = variable.is_missing
    kind = "text" if role == "left out" and variable.kind == "category" else variable.kind
    if reason or absent.all():
        detail = reason or EMPTY
    elif variable.kind == "category":
        detail = f"{wording.count(len(variable.levels), 'level')}: {wording.some(variable.levels)}"
    elif variable.kind == "boolean":
        detail = f"{np.nanmean(variable.values):.0%} true"
    else:
        detail = variable.span(float(np.nanmin(variable.values)), float(np.nanmax(variable.values)))
        detail += f", shape {variable.values.shape[1:]}" if variable.kind == "array" else f" {variable.unit}"
    return Column(variable.name, role, kind, int(absent.sum()), detail.strip())


def check_features(table: Table, features: Sequence[Variable], code_only: Sequence[str]) -> None:
    if not features:
        raise InputError(f"{table.source}: no column is left to predict from.", ("data", "features"))
    if not (features := [feature for feature in features if feature.name not in code_only]):
        return
    widest = max(features, key=lambda feature: len(feature.levels))
    width, rows = sum(len(feature.levels) for feature in features), len(widest.values)
    if len(widest.levels) > MAX_LEVELS or width > MAX_ONE_HOT or width * rows > MAX_ONE_HOT_CELLS:
        raise InputError(
            f"{table.source}: {widest.name!r} has {len(widest.levels):,} levels, of {width:,} one-hot inputs in "
            f"{rows:,} rows. The limits are {MAX_LEVELS:,} levels a column, {MAX_ONE_HOT:,} in all, and "
            f"{MAX_ONE_HOT_CELLS:,} for rows times levels. Leave the column out, or merge its rare levels. "
            f"A network that starts with TableEmbedding takes up to {MAX_EMBEDDED_LEVELS:,} levels.",
            ("data", "features"),
        )
