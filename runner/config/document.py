"""Parses YAML, and records each value's line number."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from runner.errors import InputError, Key

MAX_BYTES = 256_000
MAX_VALUES = 100_000  # after aliases are expanded
MAX_DEPTH = 20

# YAML 1.2's plain scalars. PyYAML's own are 1.1's, where 1e-3 is text, `no` is false and 010 is eight.
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?(0|[1-9]\d{0,30}(_\d{3}){0,10})", re.ASCII)
_FLOAT = re.compile(r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+)", re.ASCII)


@dataclass
class Document:
    """`value` is the content. `lines` has the line of every key and list item."""

    source: str
    value: Any = None
    lines: dict[Key, int] = field(default_factory=dict)

    def _error(self, node: yaml.Node, message: str) -> InputError:
        return InputError(f"{self.source}:{node.start_mark.line + 1}: {message}")

    def _build(self, node: yaml.Node, key: Key, budget: Iterator[int]) -> Any:
        if next(budget, None) is None or len(key) > MAX_DEPTH:
            raise self._error(node, f"a config holds at most {MAX_VALUES:,} values, nested {MAX_DEPTH} deep.")
        if not node.tag.startswith("tag:yaml.org,2002:") or "python/" in node.tag:
            raise self._error(node, f"YAML tags such as {node.tag!r} have no meaning in a config.")
        self.lines.setdefault(key, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self._build(item, (*key, i), budget) for i, item in enumerate(_rejoin_calls(node.value))]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, key, budget)
        return node.value if isinstance(node, yaml.ScalarNode) and node.style else _scalar(node.value)

    def _mapping(self, node: yaml.MappingNode, key: Key, budget: Iterator[int]) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for name, value in node.value:
            if not isinstance(name, yaml.ScalarNode):
                raise self._error(name, "expected a word as the key.")
            place = (*key, name.value)
            if name.value == "<<" and isinstance(value, yaml.MappingNode):
                merged |= self._build(value, key, budget)
            elif name.value in own:
                raise self._error(name, f"{dotted(place)}: repeated key, first on line {self.lines[place]}. Keep one.")
            else:
                self.lines[place] = name.start_mark.line + 1
                own[name.value] = self._build(value, place, budget)
        return merged | own


def parse(content: bytes | str, source: str) -> Document:
    """Read one YAML document. `source` names it in errors."""
    if len(content) > MAX_BYTES:
        raise InputError(f"{source}: a config is at most {MAX_BYTES:,} bytes. Is this the table?")
    document = Document(source)
    try:
        if node := yaml.compose(content, yaml.SafeLoader):
            document.value = document._build(node, (), iter(range(MAX_VALUES)))
    except yaml.MarkedYAMLError as error:
        raise InputError(_syntax_message(error, source)) from None
    except yaml.YAMLError as error:
        raise InputError(
            f"{source}: not YAML text in UTF-8 ({str(error).splitlines()[0]}). Save it as UTF-8."
        ) from None
    except RecursionError:
        raise InputError(f"{source}: a config is nested at most {MAX_DEPTH} deep.") from None
    return document


def dotted(key: Key) -> str:
    return ".".join(part for part in key if isinstance(part, str))


def _syntax_message(error: yaml.MarkedYAMLError, source: str) -> str:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    message = f"{source}:{line}: not valid YAML: {error.problem}."
    for mark in filter(None, (error.context_mark, error.problem_mark)):
        if "\xa0" in (mark.get_snippet(max_length=1000) or ""):
            return f"{source}:{mark.line + 1}: there is a non-breaking space on this line. Type a plain one."
    for number, text in enumerate((getattr(error.problem_mark, "buffer", None) or "").splitlines()[:line], 1):
        if ":\xa0" in text:  # YAML takes the line for one word, and only fails at a later one
            return f"{source}:{number}: there is a non-breaking space after this key. Type a plain one."
    if "'\\t'" in message:
        return f"{message} Indent with spaces, not tabs."
    if error.context_mark and "flow sequence" in str(error.context):
        opened = error.context_mark.line + 1
        return f"{message} Close the [ of line {opened}, or write its items one a line, each after '- '."
    return message


def _scalar(text: str) -> Any:
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else _WORDS.get(text.lower(), text)


def _rejoin_calls(items: list[yaml.Node]) -> Iterator[yaml.Node]:
    """YAML cuts `[Dense(10, relu)]` at the comma. Join such pieces again; a bracket never closed joins nothing."""
    pieces: list[yaml.Node] = []
    depth = 0
    for item in items:
        plain = isinstance(item, yaml.ScalarNode) and not item.style
        depth += item.value.count("(") - item.value.count(")") if plain else 0
        pieces.append(item)
        if depth <= 0 or not isinstance(item, yaml.ScalarNode):
            if len(pieces) > 1 and plain:
                pieces = [yaml.ScalarNode(item.tag, ", ".join(p.value for p in pieces), pieces[0].start_mark)]
            yield from pieces
            pieces, depth = [], 0
    yield from pieces
