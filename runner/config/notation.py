"""The call notation of layers, optimizers, schedules, losses and callbacks. It is parsed, and never evaluated."""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from runner.errors import InputError, Key
from runner.recipe import Call, Function

MAX_ITEMS = 1000  # layers of an architecture, and items of any repeated list

_TOKEN = re.compile(r"""("[^"]*"|'[^']*')|\$(\w+)|(?<![\w./-])([\w./-]+\.py:\w+)""")
_WORDS = {"true": True, "false": False, "none": None, "null": None}
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
}


def placeholders(text: str) -> list[str]:
    """The names that `text` uses as `$name`."""
    return [match[2] for match in _TOKEN.finditer(text) if match[2]]


def is_notation(text: str) -> bool:
    """Whether a parameter's text is more than a plain word or phrase."""
    return "(" in text or any(not match[1] for match in _TOKEN.finditer(text))


@lru_cache(maxsize=1024)
def _tree(text: str) -> ast.expr:
    # Python has no `$name` or `file.py:name`. Both become subscripts, which the notation has no other use for.
    def rewrite(match: re.Match[str]) -> str:
        return match[1] or (f"parameter[{match[2]!r}]" if match[2] else f"function[{match[3]!r}]")

    return ast.parse(_TOKEN.sub(rewrite, text.strip()), mode="eval").body


@dataclass(frozen=True)
class Reader:
    """Reads the notation that stands at one place of a config."""

    origin: Key
    parameter: Callable[[str], Any]
    function: Callable[[str], Function]

    def value(self, text: str) -> Any:
        try:
            return self._read(_tree(text))
        except (SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError, MemoryError) as error:
            cause = error.msg if isinstance(error, SyntaxError) else str(error) or "it is nested too deeply"
            message = f"cannot read {text[:200]!r}: {cause}. Expected a call such as Dense(10, relu)."
            raise InputError(message, self.origin) from None

    def calls(self, value: object) -> Iterator[Call]:
        """The calls in a value, in order. A bare name is a call without arguments."""
        if isinstance(value, Call):
            yield value
        elif isinstance(value, str | Function):
            yield Call(value, origin=self.origin)
        elif isinstance(value, tuple):
            for item in value:
                yield from self.calls(item)
        elif value is not None:
            raise InputError(f"expected a name or a call such as Dense(10, relu), got {value!r}.", self.origin)

    def _read(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=int() | float() as number) | ast.UnaryOp(ast.UAdd(), ast.Constant(number)):
                return _bounded(number)
            case ast.Constant(value=str() | None as constant):
                return constant
            case ast.Name(id=word):
                return _WORDS.get(word.lower(), word)
            case ast.Subscript(ast.Name("parameter"), ast.Constant(str(name))):
                return self.parameter(name)
            case ast.Subscript(ast.Name("function"), ast.Constant(str(reference))):
                return self.function(reference)
            case ast.Tuple(elts=items) | ast.List(elts=items):
                return _bounded(tuple(map(self._read, items)))
            case ast.UnaryOp(ast.USub(), operand):
                return -self._read(operand)
            case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
                return self._combine(left, sign, right)
            case ast.Call():
                return self._call(node)
        raise ValueError("only calls, words, numbers, lists and + - * / // are allowed")

    def _combine(self, left: ast.expr, sign: ast.operator, right: ast.expr) -> Any:
        second = self._read(right)
        if isinstance(sign, ast.Mult) and second == 0 and isinstance(left, ast.Tuple | ast.List | ast.Call):
            return ()  # without reading the layers, whose parameters this trial then does not use
        first = self._read(left)
        if isinstance(first, int | float) and isinstance(second, int | float):
            return _bounded(_ARITHMETIC[type(sign)](first, second))
        items, count = (second, first) if isinstance(first, int) else (first, second)
        if not isinstance(sign, ast.Mult) or not isinstance(count, int) or not 0 <= count <= MAX_ITEMS:
            raise ValueError(f"layers can only be repeated, by * and a whole number from 0 to {MAX_ITEMS}")
        return _bounded((items if isinstance(items, tuple) else (items,)) * count)

    def _call(self, node: ast.Call) -> Call:
        name = self._read(node.func) if isinstance(node.func, ast.Name | ast.Subscript) else None
        if not isinstance(name, str | Function):
            raise ValueError("a call starts with a plain name, without a prefix such as keras.layers")
        kwargs = {item.arg: self._read(item.value) for item in node.keywords if item.arg}
        if len(kwargs) < len(node.keywords):
            raise ValueError("each argument is named at most once")
        call = Call(name, tuple(map(self._read, node.args)), tuple(sorted(kwargs.items())), self.origin)
        _bounded(call)
        return call


def _bounded(value: Any) -> Any:
    if _size(value) > 10 * MAX_ITEMS:
        raise ValueError(f"it expands to more than {10 * MAX_ITEMS:,} values")
    if not isinstance(value, tuple | Call) and not math.isfinite(value):
        raise ValueError("numbers must be finite")
    return value


def _size(value: object) -> int:
    """How many values there are inside, counted no further than just past the limit."""
    parts = (*value.args, *dict(value.kwargs).values()) if isinstance(value, Call) else value
    total = 1
    for part in parts if isinstance(parts, tuple) else ():
        total += _size(part)
        if total > 10 * MAX_ITEMS:
            break
    return total
