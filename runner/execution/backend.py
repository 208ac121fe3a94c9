"""The interface of a backend, which starts workers locally or on Ray."""

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from runner.folds import Fold
    from runner.messages import Job, Message, Reset, Setup


class Crashed(Exception):
    """The worker process died, which fails its job."""


class Lost(Exception):
    """The worker's machine is gone, so its job is retried."""


class Worker(Protocol):
    """Sends `Done` once started, and ends its reply to each request with `Done` or `Failed`."""

    def send(self, order: Setup | Reset | Job) -> None: ...

    def share(self, fold: int) -> None:
        """Make it load a fold that was added to the backend."""

    def receive(self) -> Message:
        """Wait for its next message, or raise `Crashed` or `Lost`."""

    def stop(self) -> None:
        """End it at once, from any thread."""


class Backend(Protocol):
    size: int  # workers at most
    cores: int

    def add(self, index: int, fold: Fold) -> None: ...

    def start(self) -> Worker: ...

    def release(self, worker: Worker, used: bool) -> None:
        """Take back a worker that is idle. One that is not `used` has its first message still unread."""

    def close(self) -> None: ...
