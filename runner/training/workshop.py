"""A run's own folder and output: it collects what callbacks write, and what the user's code prints."""

import contextlib
import io
import tempfile
from pathlib import Path
from typing import Any, Self

from runner.dataset import Fold
from runner.recipe import Recipe
from runner.training.callbacks import make_callbacks


class Workshop(contextlib.ExitStack):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self._recipe, self._printed = recipe, io.StringIO()

    def __enter__(self) -> Self:
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.enter_context(contextlib.redirect_stdout(self._printed))
        self.enter_context(contextlib.redirect_stderr(self._printed))
        return self

    def inside(self) -> contextlib.AbstractContextManager[None]:
        """The user's own callbacks may write to any relative path, so for them this is the current folder."""
        return contextlib.chdir(self._folder) if self._recipe.own_callbacks else contextlib.nullcontext()

    def callbacks(self, fold: Fold, mirrored: bool = False) -> list[Any]:
        with self.inside():
            return make_callbacks(self._recipe, fold, self._folder, mirrored)

    def files(self) -> dict[str, bytes]:
        paths = (path for path in self._folder.rglob("*") if path.is_file())
        written = {f"callbacks/{path.relative_to(self._folder).as_posix()}": path.read_bytes() for path in paths}
        printed = self._printed.getvalue()
        return written | ({"output.txt": printed.encode(errors="replace")} if printed.strip() else {})
