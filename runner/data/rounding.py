"""Detects a column that is a rounded copy of another, in other units or as a logarithm.

A close fit is no proof, since a good instrument gives one too. Rounding must explain all that the fit leaves.
"""

from typing import Literal

import numpy as np

from runner.arrays import Array

MIN_ROWS = 20
MIN_VALUES = 5
MIN_CORRELATION = 0.95
FINEST = 1e-4  # step, in standard deviations: for float32, and for more digits than `_step` tries
UNIFORM = 12**-0.5  # the standard deviation of a rounding error, in steps


def rounded_copy(x: Array, y: Array) -> Literal["rounded", "logged"] | None:
    if len(y) < MIN_ROWS or min(len(np.unique(x)), len(np.unique(y))) < MIN_VALUES:
        return None
    for x_shift, y_shift in ((None, None), (None, 0), (None, 1), (0, None), (1, None)):
        if any(shift is not None and values.min() <= -shift for values, shift in ((x, x_shift), (y, y_shift))):
            continue
        (u, u_slope), (v, v_slope) = _transformed(x, x_shift), _transformed(y, y_shift)
        close = u.std() and v.std() and abs(np.corrcoef(u, v)[0, 1]) > MIN_CORRELATION
        if close and _rounding_explains(u, v, u_slope * _step(x), v_slope * _step(y)):
            return "rounded" if x_shift is y_shift else "logged"
    return None


def _transformed(values: Array, shift: int | None) -> tuple[Array, Array]:
    """The values, or log(shift + values), and the derivative at each."""
    values = values.astype(np.float64)
    return (values, np.ones_like(values)) if shift is None else (np.log(values + shift), 1 / (values + shift))


def _step(values: Array) -> float:
    """What the values were rounded to, such as 0.01 or 50: the largest step of which all are multiples."""
    exact = values.astype(np.float64)
    for digits in range(7):
        scaled = exact * 10**digits
        slack = np.abs(scaled) * np.finfo(values.dtype).eps
        if slack.max() < 0.25 and (np.abs(scaled - scaled.round()) <= slack).all():
            return float(np.gcd.reduce(scaled.round().astype(np.int64)) / 10**digits)
    return 0.0


def _rounding_explains(u: Array, v: Array, u_steps: Array, v_steps: Array) -> bool:
    """Whether v is a line in u, but for the rounding of v, or that of both."""
    u_steps, u = u_steps / u.std(), (u - u.mean()) / u.std()
    v_steps, v = v_steps / v.std() + FINEST, (v - v.mean()) / v.std()
    if _within(*_errors(u, v, v_steps)):
        return True
    # A real feature such as a year has steps too. Only a rounded one leaves errors that fill them.
    errors, doubt = _errors(u, v, u_steps + v_steps)
    return _within(errors, doubt) and bool(errors.std() > 0.8 * UNIFORM * np.median(u_steps / (u_steps + v_steps)))


def _errors(u: Array, v: Array, steps: Array) -> tuple[Array, Array]:
    """The residuals of a linear fit, in steps, and the fit's standard error at each row."""
    basis = np.linalg.qr(np.column_stack([u, np.ones_like(u)]) / steps[:, None])[0]
    return v / steps - basis @ (basis.T @ (v / steps)), UNIFORM * np.linalg.norm(basis, axis=1)


def _within(errors: Array, doubt: Array) -> bool:
    return bool((np.abs(errors) <= 0.5 + 3 * doubt).all() and errors.std() < UNIFORM * (1.05 + len(errors) ** -0.5))
