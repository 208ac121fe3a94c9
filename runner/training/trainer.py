"""A worker's training jobs. It keeps compiled programs from one job to the next."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from runner.dataset import Fold
from runner.errors import InputError
from runner.export import description, shipping
from runner.export.packing import Packer
from runner.jobs import Described, Message, Progress, Train
from runner.models import heads, networks
from runner.recipe import Recipe, functions
from runner.training import engines
from runner.training.callbacks import Workshop, make_callbacks
from runner.training.feeds import Feed, feed_for
from runner.training.learner import Learner, make_metrics, make_optimizer
from runner.training.orders import Orders
from runner.training.recorder import Bench, Recorder
from runner.trial import Model, digest

KEPT_SIZE = 20_000_000  # parameters in the programs that wait for another job


class Program:
    """A learner with its engines, and a packer for each fold."""

    def __init__(self, recipe: Recipe, feed: Feed) -> None:
        self.learner = Learner(recipe, feed.fold)
        self.engines = engines.Engines(self.learner, recipe, feed)
        self.linear = shipping.is_linear(self.learner.model, feed.fold.frame)
        self.packers: dict[int, Packer] = {}


class Trainer:
    def __init__(self, send: Callable[[Message], None]) -> None:
        self._send = send
        self._feeds: dict[int, Feed] = {}
        self._programs: dict[object, Program] = {}  # the one used last comes last
        self._described: set[str] = set()

    @staticmethod
    def use_threads(count: int) -> None:
        tf.config.threading.set_intra_op_parallelism_threads(count)
        tf.config.threading.set_inter_op_parallelism_threads(count)

    def add(self, index: int, fold: Fold) -> None:
        self._feeds[index] = feed_for(fold)

    def check(self, recipe: Recipe, fold: int) -> int:
        """Raise the config's mistakes, and return the model's size. The user's own exceptions fail runs later."""
        feed, size = self._feeds[fold], 0
        try:
            make_optimizer(recipe)
            make_metrics(recipe)
            with Workshop().entered() if recipe.callbacks else contextlib.nullcontext():
                callbacks = make_callbacks(recipe, feed.fold)
            model = networks.outline(recipe.network, feed.fold.frame)
            size = networks.size(model)
            heads.suit(model, recipe, feed.fold)
            engines.obstacle(model, recipe, feed, callbacks)
        except BaseException as error:
            if isinstance(error, InputError) or not (recipe.custom or any(functions(recipe.callbacks))):
                raise
        return size

    def describe(self, recipe: Recipe, fold: int) -> None:
        program = self._program(recipe, fold)
        self._bench(program, recipe, fold, program.engines.choose(make_callbacks(recipe, self._feeds[fold].fold)))

    def train(self, job: Train) -> None:
        recipe, feed, workshop = job.recipe, self._feeds[job.fold], Workshop()
        rows = len(feed.fold.train)
        orders = Orders(rows, job.seed if recipe.shuffle and feed.steps(recipe.batch_size) != 1 else None)
        with workshop.listening(), np.errstate(all="ignore"):
            program = self._program(recipe, job.fold)
            with workshop.entered() if recipe.callbacks else contextlib.nullcontext():
                callbacks: list[Any] = make_callbacks(recipe, feed.fold)
                choice = program.engines.choose(callbacks)
                bench, engine = self._bench(program, recipe, job.fold, choice), program.engines.get(choice)
                recorder = Recorder(job, bench, callbacks)
                self._send(Progress(recorder.epoch, (), {}))
                engine.train(feed, orders, recipe.epochs, callbacks, recorder)
            recorder.finish(workshop.files())

    def forget(self) -> None:
        """Drop the program used last: an exception may have left it in any state."""
        if self._programs:
            self._programs.popitem()

    def _program(self, recipe: Recipe, fold: int) -> Program:
        key = recipe.program, self._feeds[fold].shapes
        program = self._programs.pop(key, None)
        while sum(other.learner.size for other in self._programs.values()) > KEPT_SIZE:
            del self._programs[next(iter(self._programs))]
        self._programs[key] = program or Program(recipe, self._feeds[fold])
        return self._programs[key]

    def _bench(self, program: Program, recipe: Recipe, fold: int, choice: engines.Choice) -> Bench:
        feed = self._feeds[fold]
        if fold not in program.packers:
            program.packers[fold] = Packer(recipe.network, feed.fold, program.learner.activation)
        packer = program.packers[fold]
        notes = [f"Trained by model.fit, since {choice.reason}."] * bool(choice.reason) + packer.notes
        layers = [layer.name for layer in packer.model.layers]
        key = digest(recipe.network, feed.fold.frame.shape, layers, choice.name, notes)
        if key not in self._described:
            summary, picture = description.describe(packer.model)
            self._send(Described(key, Model(recipe.layers, summary, choice.name, notes), picture))
            self._described.add(key)
        return Bench(program.learner, feed, packer, key, program.linear, self._send)
