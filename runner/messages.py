"""The pickled messages between the coordinator and its workers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from runner.errors import Key
from runner.recipe import Call, Function, Recipe
from runner.records import FINAL, ArrayKind, Model, Status

if TYPE_CHECKING:
    from runner.arrays import Array
    from runner.folds import Rows
    from runner.importance import ShufflePlan
    from runner.metrics import Predictions

TIMED_ROWS = 1000


@dataclass(frozen=True)
class Setup:
    """What TensorFlow must know before its first operation. A worker that it is too late for replies `Failed`."""

    threads: int
    flat: bool  # rows of input are vectors


@dataclass(frozen=True)
class Reset:
    """Forget this sweep's data, and reply with the `Train.program` of all that the process has compiled."""


@dataclass(frozen=True)
class Supply:
    """Call the function of `data.python`."""

    function: Function


@dataclass(frozen=True)
class Survey:
    """The reply to `Supply` for tf.data datasets, which cannot be pickled."""

    train: Rows  # the first few
    validation: Rows
    rows: Sequence[int]  # how many each has
    classes: int  # how many there would be, if the targets can be class numbers; else 0


@dataclass(frozen=True)
class RecipeJob:
    recipe: Recipe
    fold: int


class Check(RecipeJob):
    """Raise the config errors that only Keras can detect, or return the model's size."""


class Describe(RecipeJob):
    """Send a recipe's `Described`, without training it."""


@dataclass(frozen=True)
class Goal:
    """A run to save when the training reaches this many epochs."""

    name: str
    epochs: int


@dataclass(frozen=True)
class Train:
    recipe: Recipe  # of the last goal
    fold: int
    seed: int
    goals: tuple[Goal, ...]  # by epochs
    key: str  # names its checkpoint
    program: str  # equal for jobs that share a compiled program
    board: Mapping[str, Any]  # options of the TensorBoard callback, and the `metric` that ranks the sweep
    seconds: float  # a rough guess, to share work by
    pause: int | None = None  # goals beyond this epoch end here, as pruned
    checkpoint: bytes | None = None
    template: Recipe | None = None  # what the program is compiled for, where that is not `recipe`

    @property
    def is_refit(self) -> bool:
        return self.fold == FINAL


class Sign(RecipeJob):
    """Return a hash of what the user's code builds for a recipe."""


@dataclass(frozen=True)
class Measure:
    """Return the built-in and extra metrics of each of these sets of rows."""

    extra: tuple[Call, ...]
    fold: int
    rows: Sequence[Predictions]


@dataclass(frozen=True)
class Explain:
    """Return the predictions of the mean of these models for a fold's validation rows, and their `Shuffled`."""

    members: Sequence[Member]
    fold: int
    embedded: bool
    plan: ShufflePlan | None


@dataclass(frozen=True)
class Member:
    """A run's saved model, as part of a weighted mean."""

    name: str
    weight: float
    files: Mapping[str, bytes]
    trial: str = ""


@dataclass(frozen=True)
class Export:
    """Return `Exported` for the mean of one or more models."""

    members: Sequence[Member]
    x: Array | None  # raw rows to predict
    describe: bool = False  # whether the mean is a run of its own, which needs a summary and a picture


@dataclass(frozen=True)
class TimePrediction:
    """Reply with the seconds in which the mean of these models predicts `TIMED_ROWS` rows."""

    members: Sequence[Member]


@dataclass(frozen=True)
class Exported:
    files: Mapping[str, bytes]  # every kind of model file. Of a mean of several, its picture and summary too
    size: int
    outputs: Array | None


Job = Check | Sign | Describe | Train | Measure | Explain | Export | TimePrediction


@dataclass(frozen=True)
class Described:
    key: str
    model: Model
    picture: bytes | None  # None without Graphviz


@dataclass(frozen=True)
class TrainingStarted:
    """The job's program is compiled, and its first epoch begins."""


@dataclass(frozen=True)
class Progress:
    epoch: int
    runs: Sequence[str]  # the goals still open, whose event files all grow alike
    events: Mapping[str, tuple[int, bytes]]  # by folder: where in the file, and what


@dataclass(frozen=True)
class Checkpoint:
    content: bytes


@dataclass(frozen=True)
class RunFinished:
    """A finished run. The fields up to `line` are those of its `Run`."""

    name: str
    status: Status
    reason: str = ""
    metrics: Mapping[str, float] = field(default_factory=dict)
    cross_scores: Mapping[str, float] = field(default_factory=dict)
    threshold: float | None = None
    epochs: int = 0
    best_epoch: int | None = None
    seconds: float = 0.0
    size: int = 0
    model: str = ""
    line: Sequence[float] = ()
    files: Mapping[str, bytes] = field(default_factory=dict)
    arrays: Mapping[ArrayKind, Mapping[str, Array]] = field(default_factory=dict)
    events: Mapping[str, bytes] = field(default_factory=dict)  # whole files, by folder


@dataclass(frozen=True)
class Done:
    """The last message of a successful job."""

    value: Any = None


@dataclass(frozen=True)
class Failed:
    """The last message of a failed job."""

    reason: str  # a line, which a traceback may follow
    key: Key | None = None  # where the config is at fault, if it is


Message = Described | TrainingStarted | Progress | Checkpoint | RunFinished | Done | Failed
