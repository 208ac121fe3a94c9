"""Formats numbers, times, trials and formulas for messages, the terminal and the report."""

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from runner.records import Value

_METRICS = {"rmse": "RMSE", "rmsle": "RMSLE", "mae": "MAE", "r2": "R²", "auc": "AUC", "log_loss": "log loss"}
_METRICS |= {"f1": "F1", "pr_auc": "PR AUC", "balanced_accuracy": "balanced accuracy"}
# Control characters but tab and newline, those that reorder text, and the halves of an undecodable name.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_REFERENCE = re.compile(r""""[^"]*"|'[^']*'|\$(\w+)""")  # in quotes, `$name` is plain text


def printable(text: str) -> str:
    """Escape control characters."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def number(value: float | None) -> str:
    """A measurement to four significant digits, with an exponent only when it is tiny or huge."""
    if value is None:
        return "–"
    if value == 0:
        return "0"
    if 1000 <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value:#.4g}".rstrip(".")


def setting(value: Value) -> str:
    """A parameter's value as a config would spell it, with a sampled number cut to four digits."""
    if isinstance(value, float):
        return f"{float(f'{value:.4g}'):g}"
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return str(value)


def filled_in(parameters: Mapping[str, Value], name: str) -> str:
    """One of a trial's settings, with each `$other` replaced by the trial's value, unless that has a `$` itself."""

    def replaced(found: re.Match[str]) -> str:
        is_plain = found[1] in parameters and "$" not in str(parameters[found[1]])
        return setting(parameters[found[1]]) if is_plain else found[0]

    return _REFERENCE.sub(replaced, setting(parameters[name]))


def settings(parameters: Mapping[str, Value], names: Iterable[str]) -> list[str]:
    """A trial's cells in a table, with a dash for a parameter that its architecture does not use."""
    return [filled_in(parameters, name) if name in parameters else "–" for name in names]


def span(interval: tuple[float, float] | None) -> str:
    """`0.918 to 1.185`: both ends to the decimal place of the larger."""
    if not interval:
        return ""
    larger = number(max(map(abs, interval)))
    places = len(larger.partition(".")[2])
    return " to ".join(number(end) if "e" in larger or not end else f"{end:z,.{places}f}" for end in interval)


def duration(seconds: float) -> str:
    for unit, length in (("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "<1 ms"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def share(recorded: int, planned: int) -> str:
    """`3 of 8 runs`, or `3 runs` where their total is not known."""
    return f"{recorded:,} of {count(max(planned, recorded), 'run')}" if planned else count(recorded, "run")


def listing(words: Sequence[str], joint: str = "and") -> str:
    """`a, b and c`."""
    return f"{', '.join(words[:-1])} {joint} {words[-1]}" if len(words) > 1 else "".join(words)


def some(words: Sequence[str]) -> str:
    """The first six: `a, b, ...`."""
    return ", ".join(words[:6]) + (", ..." if len(words) > 6 else "")


def label(architecture: str, parameters: Mapping[str, Value], varying: Iterable[str]) -> str:
    """A trial by what sets it apart: `mlp (learning_rate 0.01, epochs 500)`."""
    named = ", ".join(f"{name} {filled_in(parameters, name)}" for name in varying if name in parameters)
    return f"{architecture} ({named})" if named else architecture


def measure(metric: str) -> str:
    """What a metric measures, on whichever rows: `RMSE` for `val_rmse`."""
    name = metric.removeprefix("val_")
    return _METRICS.get(name, name)


def metric_name(metric: str) -> str:
    """`validation RMSE` for `val_rmse`, `training RMSE` for `rmse`. A name such as `reward` says nothing of rows."""
    if not metric.startswith("val_") and metric not in (*_METRICS, "loss", "accuracy"):
        return metric
    return f"{'validation' if metric.startswith('val_') else 'training'} {measure(metric)}"


def line(weights: Sequence[float], targets: Sequence[str] = (), inputs: Sequence[str] = ()) -> str:
    """A `Run.line` in the data's own units: the target, then each weight times its input, then b."""
    *slopes, intercept = weights
    names = inputs or [f"x{i + 1}" for i in range(len(slopes))]
    terms = [f"{_signed(slope)} × {name}" for slope, name in zip(slopes, names, strict=True)]
    right = " ".join([*terms, _signed(intercept)])
    right = right[2:] if right.startswith("+") else f"−{right[2:]}"
    return f"{targets[0] if targets else 'y'} = {right}"


def _signed(value: float) -> str:
    return f"{'−' if value < 0 else '+'} {number(abs(value))}"


def date_and_time(then: float) -> str:
    """In local time. Empty for 0, which stands for a time that was not recorded."""
    return datetime.fromtimestamp(then).strftime("%Y-%m-%d %H:%M") if 0 < then < 2**36 else ""


def age(then: float) -> str:
    """`3 h ago`, for a time in seconds since 1970. Empty for 0."""
    if not then:
        return ""
    seconds = time.time() - then
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f} {unit} ago"
    return "just now"
