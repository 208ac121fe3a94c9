"""Recipes: trials with every `$name` filled in, as plain values that a worker can train."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

from runner.errors import Key
from runner.records import digest

# The arguments of decay schedules for which another value needs no other compiled program.
SCHEDULE_NUMBERS = ("initial_learning_rate", "decay_steps", "first_decay_steps", "warmup_target", "warmup_steps")


def plain_name(name: object) -> str:
    """The form in which names of Keras classes are compared: `RMSprop`, `rmsprop` and `rms_prop` are one name."""
    return str(name).replace("_", "").lower()


@dataclass(frozen=True)
class Function:
    """A function or class of the user's. It travels as source or, where it has no file, as a pickle."""

    name: str
    file: str  # relative to `folder`
    folder: str
    sources: Mapping[str, str] = field(hash=False)  # that file and the local modules it imports, relative to `folder`
    arguments: Mapping[str, bool] = field(hash=False)  # each name, and whether it is required; `**` if it takes any
    pickled: bytes | None = None
    nonce: str = ""  # makes one whose code cannot all be hashed unlike every stored one

    def __repr__(self) -> str:
        """Its identity, without paths."""
        return f"{self.name}#{digest(self.sources.get(self.file), sorted(self.sources.values()), self.nonce)}"

    def __str__(self) -> str:
        return f"{self.file}:{self.name}" if self.file else self.name


@dataclass(frozen=True)
class Call:
    """`name(*args, **kwargs)`, where a name that is text is looked up in Keras."""

    name: str | Function
    args: tuple[Any, ...] = ()
    kwargs: tuple[tuple[str, Any], ...] = ()  # sorted
    origin: Key = field(default=(), compare=False, repr=False)  # where the config says it

    def __str__(self) -> str:
        def show(value: object) -> str:
            return f"({', '.join(map(show, value))})" if isinstance(value, tuple) else str(value)

        listed = [*map(show, self.args), *(f"{name}={show(value)}" for name, value in self.kwargs)]
        return f"{self.name}({', '.join(listed)})"


Network = tuple[Call, ...] | Call  # layers, or the call of a builder
ClassWeight = Literal["balanced"] | tuple[float, ...] | None  # a tuple has a weight for each class, in order


def epoch_steps(rows: int, batch_size: int | None, drop_remainder: bool) -> int:
    """The number of batches in an epoch."""
    whole, rest = divmod(rows, min(rows, batch_size or rows))
    return whole + (rest > 0 and not drop_remainder)


@dataclass(frozen=True)
class Recipe:
    """The settings that determine a result. A new field needs a default: see `__repr__`."""

    network: Network
    optimizer: Call
    loss: Call
    learning_rate: float | Call
    epochs: int
    batch_size: int | None  # None: all rows
    shuffle: bool
    keep: Literal["last", "best"]
    patience: int | None
    watch: str  # the metric of `metrics.per_epoch` that picks the best epoch; empty for the task's default
    callbacks: tuple[Call, ...]
    metrics: tuple[Call, ...]  # extra ones
    engine: Literal["auto", "compiled", "fit"]
    built: str = ""  # a hash of what the user's code builds, where there is any
    drop_remainder: bool = False
    class_weight: ClassWeight = None
    threshold_metric: str = ""  # the one of `metrics.THRESHOLDED` by which the threshold between two classes is chosen

    def __repr__(self) -> str:
        """This is hashed into a run's name. A field at its default is left out, so a new one renames no stored run."""
        shown = [f"{f.name}={getattr(self, f.name)!r}" for f in fields(self) if getattr(self, f.name) != f.default]
        return f"Recipe({', '.join(shown)}){f' revision {self.revision}' * (self.revision > 1)}"

    @property
    def revision(self) -> int:
        """Raise it for the recipes whose results a fix changes. Their stored runs are then not taken for new ones."""
        changed = re.search(r"use_ema|schedule_?free|mixed_float16", repr((self.optimizer, self.network)).lower())
        return 2 if changed or self.may_pick_epoch else 1

    @property
    def may_pick_epoch(self) -> bool:
        """Whether the saved weights may be those of an epoch that the validation rows picked."""
        stops = any(plain_name(call.name) == "earlystopping" for call in self.callbacks)
        return self.keep == "best" or stops or self.own_callbacks

    def steps(self, rows: int) -> int:
        return epoch_steps(rows, self.batch_size, self.drop_remainder)

    def epoch_rows(self, rows: int) -> int:
        """How many of the training rows an epoch uses."""
        return min(rows, self.steps(rows) * (self.batch_size or rows))

    @property
    def embeds(self) -> bool:
        """Whether its first layer is `TableEmbedding`."""
        return isinstance(self.network, tuple) and plain_name(self.network[0].name) == "tableembedding"

    @property
    def layers(self) -> list[str]:
        return [str(self.network)] if isinstance(self.network, Call) else [str(call) for call in self.network]

    @property
    def program(self) -> str:
        """Equal for recipes that can share a compiled program, which fixes all but the fields reset here."""
        rate = self.learning_rate if isinstance(self.learning_rate, Call) else 0.0
        blanked = replace(self, learning_rate=rate, epochs=0, shuffle=True, patience=None, callbacks=())
        return digest(replace(blanked, threshold_metric=""), self.may_pick_epoch)

    @property
    def training(self) -> str:
        """Equal for recipes that are snapshots of one training. A callback can see the total of epochs."""
        return digest(self if self.callbacks else replace(self, epochs=0))

    @property
    def own_callbacks(self) -> bool:
        """The user's callbacks can change a model in any way, so that its program serves one run only."""
        return any(isinstance(call.name, Function) for call in self.callbacks)

    @property
    def user_functions(self) -> list[Function]:
        return list(functions(tuple(vars(self).values())))

    @property
    def custom(self) -> bool:
        """Whether the user's own code runs in a step."""
        return any(functions((self.network, self.optimizer, self.loss, self.learning_rate, self.metrics)))


@dataclass(frozen=True)
class Shape:
    """What a builder's `input_shape` argument gets. It stands in a Call until the fold is known."""


def functions(value: object) -> Iterator[Function]:
    """The user's functions anywhere in calls and tuples."""
    if isinstance(value, Function):
        yield value
    elif isinstance(value, Call):
        yield from functions((value.name, value.args, value.kwargs))
    elif isinstance(value, tuple):
        for item in value:
            yield from functions(item)
