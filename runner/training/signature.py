"""A hash of what the user's code builds, which may depend on more than its source: on a file, or the environment.

It covers the first weights with seed 0, the traced graph of training and scoring, and the settings of callbacks.
It cannot see a file that is read only once training has begun, as in a callback's hook.
"""

import contextlib
import functools
import hashlib
import os
import site
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.ops import script_ops

from runner.folds import Fold
from runner.models import dtypes, networks, output_checks
from runner.recipe import Recipe
from runner.records import digest
from runner.training.callbacks import RunFolder
from runner.training.extra_metrics import make_extra_metrics
from runner.training.optimizers import make_optimizer

_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages(), "<frozen")
_LABELS = ("_", "shared_name", "debug_name")  # how the attributes of an operation start that only name things


def signature(recipe: Recipe, fold: Fold) -> str:
    """The hash, which is the same in any process and folder. It sets the global seeds, as building a model does."""
    own = recipe.user_functions
    with RunFolder(recipe) as run:
        for function in own:  # first, since an import may draw random numbers
            dtypes.load(function)
        keras.utils.set_random_seed(0)
        folders = [function.folder for function in own if function.folder]
        step = _step(recipe, fold, _Values(folders))
        callbacks = run.callbacks(fold, mirrored=True)
        return digest(step, _Values([str(run.folder), os.path.realpath(run.folder), *folders]).of(callbacks))


def _step(recipe: Recipe, fold: Fold, values: _Values) -> str:
    """Trace, without running it, all that training and scoring compute."""
    model = networks.build(recipe.network, fold.frame, 0)
    loss, activation = output_checks.check_output(model, recipe, fold)
    optimizer, extras = make_optimizer(recipe), make_extra_metrics(recipe.metrics, fold)
    model.compile(optimizer, loss, jit_compile=False, auto_scale_loss=False)
    optimizer.build(model.trainable_variables)

    def step(x: Any, y: Any) -> Any:
        logs = model.train_step((x, y)), model.test_step((x, y))
        optimizer.finalize_variable_values(model.trainable_weights)
        predicted = tf.cast(keras.activations.get(activation)(model(x, training=False)), tf.float32)
        for extra in extras.values():
            extra.update(y, predicted)
        return logs, predicted, [extra.take() for extra in extras.values()]

    rows = min(recipe.batch_size or len(fold.train), len(fold.train))
    specs = [tf.TensorSpec([rows, *each.shape[1:]]) for each in (fold.train.x, fold.train.y)]
    traced = tf.function(step, autograph=False).get_concrete_function(*specs)
    # Large constants, variables and lookup tables enter a graph as inputs, so their values are not in it.
    variables = {id(variable.handle): variable for variable in traced.variables}  # these come in no fixed order
    inputs = [variables.get(id(each)) if each.dtype == tf.resource else each for each in traced.captured_inputs]
    tables = [layer.get_vocabulary() for layer in model._flatten_layers() if hasattr(layer, "get_vocabulary")]
    state = [model.variables, inputs, tables]
    return digest(_graph(traced.graph.as_graph_def(), values), values.of(state))


def _graph(graph: Any, values: _Values) -> str:
    """Operations count by their places and functions by their bodies, since the names of both hold counters."""
    library = {function.signature.name: function for function in graph.library.function}

    @functools.cache
    def function(name: str) -> str:
        if name not in library:
            return name
        body = library[name]
        results = [body.ret[result.name] for result in body.signature.output_arg]
        return operations(body.node_def, [argument.name for argument in body.signature.input_arg], results)

    def attribute(key: str, value: Any) -> object:
        if key == "token":  # of the Python function in a `tf.py_function` or `tf.numpy_function`
            called = script_ops._py_funcs.get(value.s.decode())
            return values.of(getattr(called, "_func", called))
        called = [value.func] if value.HasField("func") else value.list.func
        return [function(each.name) for each in called] or _hash(value.SerializeToString(deterministic=True))

    def operations(nodes: Sequence[Any], arguments: list[str], results: list[str]) -> str:
        places = {name: place for place, name in enumerate([*arguments, *(node.name for node in nodes)])}

        def source(reference: str) -> tuple[int, str]:
            name, _, output = reference.partition(":")
            return places[name], output

        described = [
            (
                function(node.op),
                [source(each) for each in node.input if not each.startswith("^")],  # ^ only orders operations
                {key: attribute(key, value) for key, value in sorted(node.attr.items()) if not key.startswith(_LABELS)},
            )
            for node in nodes
        ]
        return digest(described, [source(each) for each in results])

    return operations(graph.node, [], [])


class _Values:
    """Describes Python values without their addresses, and without the `folders` in any path."""

    def __init__(self, folders: Sequence[str]) -> None:
        self._folders = sorted(folders, key=len, reverse=True)
        self._open: list[int] = []  # the values being described, any of which may refer to itself

    def of(self, value: Any) -> str:
        if value is None or isinstance(value, int | float):
            return repr(value)
        if id(value) in self._open:
            return "again"
        self._open.append(id(value))
        parts = self._parts(value)
        self._open.pop()
        return digest(type(value).__name__, parts)

    def _parts(self, value: Any) -> object:
        if isinstance(value, str | os.PathLike):
            return functools.reduce(lambda text, folder: text.replace(folder, ""), self._folders, str(value))
        if isinstance(value, dict):
            return sorted((self.of(key), self.of(item)) for key, item in value.items())
        if isinstance(value, list | tuple | set | frozenset):
            return (list if isinstance(value, list | tuple) else sorted)(map(self.of, value))
        if isinstance(value, ModuleType) or value is os.environ:
            return None  # what a function takes from it counts as part of that function
        if isinstance(value, type):
            if not _own(sys.modules.get(value.__module__)):
                return value.__qualname__
            members = {name: member for name, member in vars(value).items() if callable(member) or name[:2] != "__"}
            return self.of([members, value.__bases__])
        if isinstance(value, FunctionType):
            return self.of([value.__qualname__, *_reads(value)])
        if isinstance(value, CodeType):
            return self.of([value.co_code, value.co_consts, value.co_names])
        if hasattr(value, "__array__"):
            array = np.asarray(value)
            return array.shape, str(array.dtype), self.of(array.tolist()) if array.dtype == object else _hash(array)
        return _hash(value) if isinstance(value, bytes) else self.of([type(value), _contents(value)])


def _contents(value: Any) -> object:
    """What an object holds. Of a library's objects, only what is known to be a setting."""
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    if isinstance(value, property):
        return value.fget
    if hasattr(value, "__wrapped__"):  # a static method, or a decorated function
        return value.__wrapped__
    if isinstance(value, keras.Layer | keras.Metric):
        return value.variables
    module = type(value).__module__
    if _own(sys.modules.get(module)) or module.partition(".")[0] in ("keras", "types", "argparse"):
        slots = {name: getattr(value, name, None) for name in getattr(value, "__slots__", ())}
        return slots | {name: item for name, item in getattr(value, "__dict__", {}).items() if name != "name"}
    return None if "0x" in repr(value) else repr(value)


def _reads(function: FunctionType) -> Iterator[object]:
    """A function's closure and, if it is the user's, its code with the globals and environment variables it names."""
    closure = []
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # not yet assigned
            closure.append(cell.cell_contents)
    if function.__code__.co_filename.startswith(_LIBRARIES):
        yield closure
        return
    codes = [function.__code__]
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
    names = sorted({name for code in codes for name in code.co_names})
    found = [function.__globals__[name] for name in names if name in function.__globals__ and name != "__name__"]
    modules: list[ModuleType] = []
    for module in (reached := [*found, *closure]):
        if isinstance(module, ModuleType) and _own(module) and module not in modules:
            modules.append(module)
            reached += [vars(module)[name] for name in names if name in vars(module)]
    yield from (function.__code__, function.__defaults__, function.__kwdefaults__, reached)
    if {"environ", "getenv"} & set(names):
        texts = [*found, *(constant for code in codes for constant in code.co_consts)]
        yield {text: os.environ.get(text) for text in texts if isinstance(text, str) and text.isidentifier()}


def _own(module: ModuleType | None) -> bool:
    """Whether it is the user's. One that `importlib` loaded from a path may be unknown to Python, and so None."""
    return module is None or not (getattr(module, "__file__", None) or "<frozen").startswith(_LIBRARIES)


def _hash(content: Any) -> str:
    return hashlib.sha256(content if isinstance(content, bytes) else content.tobytes()).hexdigest()
