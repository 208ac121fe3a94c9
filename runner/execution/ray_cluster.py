"""Workers on a Ray cluster. An actor only hosts the same worker process that runs locally."""

import logging
import math
import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

from runner.errors import InputError
from runner.execution import limits
from runner.execution.backend import Crashed, Lost, Worker
from runner.execution.local import LocalBackend
from runner.folds import Fold
from runner.messages import Job, Message, Reset, Setup


@contextmanager
def private() -> Iterator[None]:
    """A Ray that is started inside listens on loopback only, and contacts no other host."""
    # With usage reports and dashboard off, Ray's API server would still ask cloud metadata services where it runs.
    with (
        mock.patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"),  # on every system, despite its name
        mock.patch("ray._private.node.Node.start_api_server"),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
    ):
        yield


class Host:
    """The actor."""

    def __init__(self) -> None:
        self._backend = LocalBackend(1)
        self._worker = self._backend.start()

    def send(self, order: Setup | Job) -> None:
        self._worker.send(order)

    def share(self, index: int, fold: Fold) -> None:
        self._backend.add(index, fold)
        self._worker.share(index)

    def receive(self) -> Message | Crashed:
        try:
            return self._worker.receive()
        except Crashed as error:
            return error


class RayWorker:
    def __init__(self, ray: Any, actor: Any, folds: Mapping[int, Any]) -> None:
        self._ray, self._actor, self._folds = ray, actor, folds

    def send(self, order: Setup | Reset | Job) -> None:
        self._actor.send.remote(order)

    def share(self, fold: int) -> None:
        self._actor.share.remote(fold, self._folds[fold])

    def receive(self) -> Message:
        try:
            answer: Message | Crashed = self._ray.get(self._actor.receive.remote())
        except self._ray.exceptions.RayError as error:
            if isinstance(error, self._ray.exceptions.RayTaskError) or getattr(error, "actor_init_failed", False):
                raise Crashed(f"Is this version of sweeplab installed on every node?\n{error}") from None
            raise Lost(f"Its node was lost repeatedly.\n{error}") from None
        if isinstance(answer, Crashed):
            raise answer
        return answer

    def stop(self) -> None:
        self._ray.kill(self._actor)


class RayBackend:
    """`address` is a cluster's, or `local` to start one. A Ray that this process is connected to is used as it is."""

    def __init__(self, address: str, workers: int | None) -> None:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        try:
            import ray
        except ImportError:
            raise InputError('--ray needs Ray. In sweeplab\'s folder, run: pip install ".[ray]"') from None
        self._ray, self._ours = ray, not ray.is_initialized()
        self._folds: dict[int, Any] = {}
        quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
        if self._ours and address == "local":
            with private():
                ray.init("local", num_cpus=workers or limits.workers(), include_dashboard=False, **quiet)
        elif self._ours:
            try:
                _join(ray, address, quiet)
            except (OSError, ValueError, RuntimeError) as error:
                raise InputError(f"--ray {address}: cannot join this cluster: {error}") from None
        self.size = self.cores = workers or max(1, int(ray.cluster_resources().get("CPU", 1)))
        # Ray hides the GPUs from an actor that asks for none. Workers share each GPU in equal parts.
        gpus = int(ray.cluster_resources().get("GPU", 0))
        self._host = ray.remote(num_cpus=1, num_gpus=gpus and 1 / math.ceil(self.size / gpus))(Host)

    def add(self, index: int, fold: Fold) -> None:
        self._folds[index] = self._ray.put(fold)

    def start(self) -> RayWorker:
        return RayWorker(self._ray, self._host.remote(), self._folds)

    def release(self, worker: Worker, used: bool) -> None:
        worker.stop()

    def close(self) -> None:
        self._folds.clear()
        if self._ours:
            self._ray.shutdown()


def _join(ray: Any, address: str, options: Mapping[str, Any]) -> None:
    parts = urlsplit(address if "//" in address else f"//{address}")
    if parts.port:  # Ray itself would try for many minutes
        socket.create_connection((parts.hostname, parts.port), timeout=10).close()
    # Ray would swap a loopback address for this machine's outer one.
    with private() if parts.hostname in ("localhost", "127.0.0.1", "::1") else nullcontext():
        ray.init(address, **options)
