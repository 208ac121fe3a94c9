"""Merges the levels of a category that differ only in letter case."""

from dataclasses import replace

import numpy as np

from runner.tables.variables import Variable


def merge_letter_case(variable: Variable) -> Variable:
    """The commonest spelling stands for all. Codes of one letter, such as `a` and `A` or `Aa` and `AA`, stay apart."""
    keys = [level.casefold() for level in variable.levels]
    if len(set(keys)) == len(keys):
        return variable
    keys = [key if _is_word(key) else level for key, level in zip(keys, variable.levels, strict=True)]
    counts = np.bincount(variable.values[~variable.is_missing], minlength=len(keys))
    commonest: dict[str, int] = {}
    for code in np.argsort(-counts, kind="stable").tolist():
        commonest.setdefault(keys[code], code)
    kept, codes = np.unique([commonest[key] for key in keys], return_inverse=True)
    values = np.append(codes, -1).astype(np.int32)[variable.values]
    return replace(variable, values=values, levels=tuple(variable.levels[code] for code in kept))


def _is_word(text: str) -> bool:
    return len(set(filter(str.isalpha, text))) > 1
