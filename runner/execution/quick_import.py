"""Imports TensorFlow and Keras in under half the usual time, by putting off what training does not need."""

import gc
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from runner.imports import hidden

# Keras and TensorFlow import these if they are installed. The user's code can still import them later.
_HIDDEN = ("pandas", "sklearn", "scipy", "matplotlib", "pyarrow", "IPython", "jax", "fsspec")
# All of TensorFlow's public namespaces but `tf.compat.v1` and `tf.compat.v2`, which have code of their own.
_NAMESPACE = re.compile(r"tensorflow\._api\.v2\.(?!(.*\.)?compat\.v\d$)(?P<name>.+)")
_IMPORT = re.compile(r"^from (\S+) import (\w+)(?: as (\w+))?", re.MULTILINE)


class _LazyNamespaces:
    """A namespace such as `tf.nn` is a generated list of imports. This loader runs each when its name is first used."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not (found := _NAMESPACE.fullmatch(name)) or not (spec := PathFinder.find_spec(name, path)):
            return None
        if found["name"] in ("lite", "distribute"):  # if imported later, this inner package would take its place
            import_module(f"tensorflow.{found['name']}")
        spec.loader = self  # type: ignore[assignment]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """Python then creates an ordinary module."""

    def exec_module(self, module: ModuleType) -> None:
        lines = _IMPORT.findall(Path(str(module.__file__)).read_text(encoding="utf-8"))
        homes = {alias or name: (home, name) for home, name, alias in lines}

        def load(alias: str) -> Any:
            if alias not in homes:
                raise AttributeError(f"module {module.__name__!r} has no attribute {alias!r}")
            home, name = homes[alias]
            if home == module.__name__:  # a namespace inside this one
                return import_module(f"{home}.{name}")
            return vars(module).setdefault(alias, getattr(__import__(home, fromlist=[name]), name))

        vars(module).update(__getattr__=load, __dir__=homes.keys, __all__=list(homes))


@contextmanager
def quickly() -> Iterator[None]:
    flags = sys.getdlopenflags()
    gc.disable()  # the import makes a million objects and no garbage
    sys.meta_path.insert(0, _LazyNamespaces())
    sys.setdlopenflags(os.RTLD_LAZY)  # of TensorFlow's 400,000 C++ functions, link only those that get called
    try:
        with hidden(*_HIDDEN):
            yield
    finally:
        sys.setdlopenflags(flags)
        gc.freeze()
        gc.set_threshold(10_000)  # tracing, too, makes many objects that stay
        gc.enable()
