"""Reads the source, local imports and arguments of a user's function without running it."""

import ast
import inspect
import site
import sys
import tokenize
import uuid
from collections.abc import Callable, Iterator, Mapping
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from runner.errors import InputError, Key, unknown
from runner.recipe import Function


def from_file(reference: str, folder: Path, key: Key) -> Function:
    """Find `file.py:name`, relative to `folder`."""
    file, _, name = reference.rpartition(":")
    if not file.endswith(".py") or not file.isprintable():
        raise InputError(f"expected file.py:function, got {reference!r}.", key)
    path = (folder / file).resolve()
    sources: dict[str, str] = {}
    try:
        tree = _read_with_imports(path, path.parent, sources)
    except SyntaxError as error:
        raise InputError(f"{error.filename}:{error.lineno}: {error.msg}.", key) from None
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}.", key) from None
    for other in {"runner.py", "runner/__init__.py"}.intersection(sources).difference([path.name]):
        if (path.parent / other).parent != Path(__file__).resolve().parents[1]:
            raise InputError(f"{path.name} imports your {other}, but `runner` is sweeplab's package. Rename it.", key)
    trees = [*(ast.parse(text) for text in sources.values()), tree]  # the file's own definitions win
    defined = {n.name: n for t in trees for n in t.body if isinstance(n, ast.FunctionDef | ast.ClassDef)}
    if name not in defined:
        raise InputError(f"{path.name}: {unknown('function', name, defined)}", key)
    nonce = uuid.uuid4().hex if any(_imports_from_elsewhere(each, sources) for each in trees) else ""
    return Function(name, path.name, str(path.parent), sources, _arguments(defined[name]), nonce=nonce)


def from_object(function: Callable[..., Any]) -> Function:
    """Wrap a function given through the API. It may use any global, so its runs are never reused."""
    import cloudpickle

    arguments = {
        "**" if p.kind is p.VAR_KEYWORD else p.name: p.default is p.empty and p.kind is not p.VAR_KEYWORD
        for p in inspect.signature(function).parameters.values()
        if p.kind is not p.VAR_POSITIONAL
    }
    name = getattr(function, "__name__", "function")
    return Function(name, "", "", {}, arguments, cloudpickle.dumps(function), uuid.uuid4().hex)


def _read_with_imports(path: Path, root: Path, sources: dict[str, str]) -> ast.Module:
    with tokenize.open(path) as file:
        text = sources[path.relative_to(root).as_posix()] = file.read()
    tree = ast.parse(text, str(path))
    for module in _imports(tree, path, root):
        for candidate in (module.with_name(f"{module.name}.py"), module / "__init__.py"):
            if candidate.is_file() and candidate.relative_to(root).as_posix() not in sources:
                _read_with_imports(candidate, root, sources)
    return tree


def _imports(tree: ast.Module, path: Path, root: Path) -> Iterator[Path]:
    """Where under `root` each imported module and each of its parents would lie."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, module = (node.level, node.module or "") if isinstance(node, ast.ImportFrom) else (0, "")
            for alias in node.names:
                place = path.parents[min(level, len(path.parents)) - 1] if level else root
                for part in filter(None, f"{module}.{alias.name}".split(".")):
                    place /= part
                    if place.parent.is_relative_to(root):
                        yield place


def _imports_from_elsewhere(tree: ast.Module, sources: Mapping[str, str]) -> bool:
    """Whether it imports a module that is neither among `sources` nor an installed library, and so has no hash."""
    names = {alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names}
    names |= {node.module or "" for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and not node.level}
    known = {*sys.stdlib_module_names, "runner", *(Path(file).parts[0].removesuffix(".py") for file in sources)}
    libraries = [*site.getsitepackages(), site.getusersitepackages()]
    return not all(PathFinder.find_spec(top, libraries) for top in {name.partition(".")[0] for name in names} - known)


def _arguments(node: ast.FunctionDef | ast.ClassDef) -> dict[str, bool]:
    if isinstance(node, ast.ClassDef):
        methods = (n for n in node.body if isinstance(n, ast.FunctionDef) and n.name == "__init__")
        named = [*_arguments(init).items()][1:] if (init := next(methods, None)) else []
        return {name: required for name, required in named if name != "**"}  # a class hands those to Keras
    spec = node.args
    positional = [*spec.posonlyargs, *spec.args]
    arguments = {a.arg: i < len(positional) - len(spec.defaults) for i, a in enumerate(positional)}
    arguments |= {a.arg: default is None for a, default in zip(spec.kwonlyargs, spec.kw_defaults, strict=True)}
    return arguments | ({"**": False} if spec.kwarg else {})
