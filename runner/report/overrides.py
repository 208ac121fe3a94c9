"""Writes the `--set` options that carry out a piece of advice."""

import json
import math
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from runner.records import Value
from runner.report.findings import Entry


class Overrides:
    """Writes options for the config that one trial came from."""

    def __init__(self, entry: Entry) -> None:
        origin = entry.store.provenance(entry.facts.provenance)
        self._config = origin.config if origin else {}
        self._architecture, self._has_config = entry.standing.architecture, entry.facts.state != "tracked"

    def ending(self, *options: str) -> str:
        """The end of a sentence of advice. A tracked sweep has no config to change."""
        return f": {' '.join(dict.fromkeys(options))}" if options and self._has_config else "."

    def setting(self, name: str, value: Value | Sequence[Value], only: str = "") -> str:
        """Set a parameter where the config gives it for this trial. With `only`, for that architecture alone."""
        return _option(self._key(name, only), value)

    def below(self, name: str, values: Sequence[float], only: str) -> str:
        """Keep to these rising values or, of a range, to their span."""
        if (domain := self._range(name)) and values[1:]:
            span = {**domain, "min": min(domain["min"], values[0]), "max": float(f"{values[-1]:.2g}")}
            if span["min"] < span["max"]:
                return f"--set {shlex.quote(f'{self._key(name, only)}={json.dumps(span)}')}"
        return self.setting(name, values, only)

    def beyond(self, name: str, end: float, neighbour: float) -> str:
        """Try a value past `end`, on the side away from `neighbour`. Of a range, move that end outwards."""
        if not (domain := self._range(name)):
            return self.setting(name, sorted([end, _next(name, end, neighbour)]))
        low, high, side = domain["min"], domain["max"], "max" if end > neighbour else "min"
        middle = math.sqrt(low * high) if "log" in domain.get("distribution", "") else (low + high) / 2
        return _option(f"{self._key(name)}.{side}", _next(name, type(end)(domain[side]), middle))

    def _range(self, name: str) -> Mapping[str, Any] | None:
        domain = self._own().get(name, self._config.get("parameters", {}).get(name))
        return domain if isinstance(domain, Mapping) and "min" in domain else None

    def _key(self, name: str, only: str = "") -> str:
        architecture = only or (self._architecture if name in self._own() else "")
        addressable = architecture and not re.search(r"[.=]", architecture)
        return f"architectures.{architecture}.parameters.{name}" if addressable else f"parameters.{name}"

    def _own(self) -> Mapping[str, Any]:
        """The parameters that the architecture sets for itself."""
        items = self._config.get("architectures", {}).get(self._architecture) or [None]
        return (items[0].get("parameters") if isinstance(items[0], Mapping) else None) or {}


def _next(name: str, end: float, neighbour: float) -> float:
    """A step past `end` like the one that led to it. It keeps its type and its sign, and a share stays below 1."""
    if end > 0 and neighbour > 0:
        value = end * min(10, max(0.1, end / neighbour))
        value = min(value, (end + 1) / 2) if end < 1 and name != "learning_rate" else value
    else:
        value = 2 * end - neighbour
    if isinstance(end, int):
        return max(round(value), end + 1) if end > neighbour else min(max(round(value), min(end - 1, 1)), end - 1)
    rounded = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    return next(short for short in rounded if abs(short - value) <= abs(value - end) / 8)


def _option(key: str, value: Value | Sequence[Value]) -> str:
    def written(item: Value) -> str:
        is_word = isinstance(item, str) and re.fullmatch(r"(?!(true|false|null)$)[a-z]\w*", item, re.IGNORECASE)
        return str(item) if is_word else json.dumps(item, ensure_ascii=False)

    values = [value] if isinstance(value, int | float | str | None) else value
    text = written(values[0]) if len(values) == 1 else f"[{','.join(map(written, values))}]"
    return f"--set {shlex.quote(f'{key}={text}')}"
