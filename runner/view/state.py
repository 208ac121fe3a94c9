"""What the requests to one server share."""

from collections.abc import Iterable
from pathlib import Path
from threading import Lock

from flask import abort, current_app

from runner.report.pages import rebuild
from runner.results import sweeps
from runner.view.tensorboard import TensorBoards


class ServerState:
    def __init__(self, out: Path) -> None:
        self.out = out
        self.boards = TensorBoards()
        self._lock = Lock()
        self._reported: dict[str, sweeps.Overview] = {}

    def known(self, name: str) -> str:
        """The name of a sweep. Any other ends the request as not found."""
        return name if name in sweeps.names(self.out) else abort(404, f"There is no sweep {name!r}. Was it removed?")

    def overviews(self, names: Iterable[str]) -> list[sweeps.Overview]:
        return [sweeps.overview(self.known(name), self.out) for name in names]

    def report(self, name: str) -> None:
        """Bring a sweep's report up to date. A finished sweep has written its own."""
        with self._lock, sweeps.open_sweep(name, self.out) as sweep:
            now, written = sweeps.overview(name, self.out), (sweep.folders.results / "report.html").exists()
            if not written or (now.state != "finished" and now != self._reported.get(name)):
                rebuild(sweep.store)
                self._reported[name] = now


def state() -> ServerState:
    """The state of the server that is handling this request."""
    current: ServerState = current_app.config["STATE"]
    return current
