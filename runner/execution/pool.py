"""Runs jobs on a site's workers, each served by a thread, and replaces workers that end or grow."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Self

from runner.errors import SweepError
from runner.execution.schedule import Schedule, program
from runner.execution.site import Crashed, Lost, Site, Worker
from runner.jobs import Done, Export, Failed, Job, Message, Progress, Setup, Train

MOST_PROGRAMS = 32  # of one worker: each keeps about 20 MB that only the end of the process frees
MOST_LOSSES = 3  # of one job's machine
WARM = 4  # workers that start before it is known how many are needed


class Pool:
    def __init__(self, site: Site, timeout: float | None = None) -> None:
        self.site, self._timeout = site, timeout
        self.setup: Setup | None = None  # must be given before the first job
        self._schedule = Schedule()
        self._messages: queue.Queue[tuple[Job, Message] | BaseException] = queue.Queue(64)
        self._workers: set[Worker] = set()
        self._lock = threading.Lock()
        self._threads = 0
        self._admit: Callable[[Job], bool] = bool
        self._losses: dict[int, int] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self.site.close()

    def warm(self) -> None:
        """Let workers import TensorFlow while the coordinator reads the table."""
        while self._threads < min(self.site.size, WARM):
            self._add_thread(self._start())

    def run(self, jobs: Sequence[Job], admit: Callable[[Job], bool] = bool) -> Iterator[tuple[Job, Message]]:
        """The messages of all jobs, up to each one's `Done` or `Failed`. One that is not admitted is `Done` at once."""
        self._admit, left = admit, len(jobs)
        while self._threads < min(self.site.size, max(bool(jobs), sum(isinstance(job, Train) for job in jobs))):
            self._add_thread(None)
        self._schedule.add(jobs)
        while left:
            item = self._messages.get()
            if isinstance(item, BaseException):
                raise item
            left -= isinstance(item[1], Done | Failed)
            yield item

    def stop(self) -> list[tuple[Job, Message]]:
        """End every worker, and return the messages that had arrived but were not handed out."""
        self._schedule.close()
        with self._lock:
            for worker in self._workers:
                worker.stop()
            self._workers.clear()
        items = [self._messages.get() for _ in range(self._messages.qsize())]
        return [item for item in items if isinstance(item, tuple) and not isinstance(item[1], Failed)]

    def _start(self) -> Worker:
        with self._lock:
            if self._schedule.closed:
                raise Lost
            self._workers.add(worker := self.site.start())
        return worker

    def _add_thread(self, worker: Worker | None) -> None:
        self._threads += 1
        threading.Thread(target=self._serve, args=(worker,), daemon=True).start()

    def _serve(self, worker: Worker | None) -> None:
        try:
            while self._schedule.wait():
                with suppress(Lost):
                    self._employ(worker := worker or self._start())
                with self._lock:
                    if worker in self._workers:
                        self._workers.remove(worker)
                        worker.stop()
                worker = None
        except BaseException as error:
            if not self._schedule.closed:
                self._messages.put(error)

    def _employ(self, worker: Worker) -> None:
        """Give one worker jobs for as long as it lasts. It takes none before it is ready: it may never be."""
        assert self.setup
        try:
            worker.receive()
            worker.send(self.setup)
            _expect_done(worker)
        except Crashed as error:
            raise SweepError(f"a worker could not start. {error}") from None
        compiled, folds = set[str](), set[int]()
        while job := self._schedule.take(compiled):
            if not self._admit(job):
                self._messages.put((job, Done()))
                continue
            compiled.add(program(job))
            if len(compiled - {""}) > MOST_PROGRAMS:
                self._schedule.add([job])
                return
            if not self._perform(worker, job, folds):
                return

    def _perform(self, worker: Worker, job: Job, folds: set[int]) -> bool:
        """Whether the worker lives on."""
        alarm = _Alarm(worker, None if isinstance(job, Export) else self._timeout)
        try:
            if not isinstance(job, Export) and job.fold not in folds:
                worker.share(job.fold)
                _expect_done(worker)
                folds.add(job.fold)
            worker.send(job)
            alarm.set(extra=60)  # time to compile, which depends on what the worker did before
            while not isinstance(message := worker.receive(), Done | Failed):
                if isinstance(message, Progress) and not message.runs:
                    alarm.set()
                self._messages.put((job, message))
        except (Crashed, Lost) as error:
            self._mourn(job, error, alarm.rang)
            return False
        finally:
            alarm.cancel()
        self._messages.put((job, message))
        return not alarm.rang

    def _mourn(self, job: Job, error: Exception, late: bool) -> None:
        if late:
            self._messages.put((job, Failed(f"It took longer than `run_timeout`, {self._timeout:g} s.")))
        elif isinstance(error, Lost) and self._losses.setdefault(id(job), 0) < MOST_LOSSES:
            self._losses[id(job)] += 1
            self._schedule.add([job])
        else:
            self._messages.put((job, Failed(str(error))))


def _expect_done(worker: Worker) -> None:
    if isinstance(answer := worker.receive(), Failed):
        raise Crashed(answer.reason)


class _Alarm:
    """Stops a worker when its time is up."""

    def __init__(self, worker: Worker, seconds: float | None) -> None:
        self._worker, self._seconds = worker, seconds
        self._timer: threading.Timer | None = None
        self.rang = False

    def set(self, extra: float = 0) -> None:
        self.cancel()
        if self._seconds:
            self._timer = threading.Timer(min(self._seconds + extra, threading.TIMEOUT_MAX), self._ring)
            self._timer.daemon = True
            self._timer.start()

    def cancel(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _ring(self) -> None:
        self.rang = True
        self._worker.stop()
