"""Keeps a library from importing optional ones that are slow to load and would not be used."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def hidden(*libraries: str) -> Iterator[None]:
    """Inside, those of the libraries that are not loaded yet seem not to be installed."""
    names = [name for name in libraries if name not in sys.modules]
    sys.modules.update(dict.fromkeys(names))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in names:
            del sys.modules[name]
