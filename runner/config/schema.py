"""The keys of a config, with their validation rules and descriptions."""

import re
from collections.abc import Callable, Container
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, field_validator

from runner.config.data import DataSettings, Section, listed
from runner.config.space import CLASS_WEIGHT, DEFAULTS
from runner.errors import InputError, Key, unknown

MAX_RUNS = 100_000
_UNITS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def _seconds(value: object) -> object:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(s|min|m|h|d|)", value) if isinstance(value, str) else None
    if isinstance(value, str) and not match:
        raise ValueError("expected seconds, or a time such as 90s, 10m or 2h")
    return float(match[1]) * _UNITS[match[2]] if match else value


def _seeds(value: object) -> object:
    if isinstance(value, list | tuple):
        return value
    if type(value) is not int or not 1 <= value <= MAX_RUNS:
        raise ValueError(f"expected a count from 1 to {MAX_RUNS:,}, or a list of seeds")
    return range(value)


Seconds = Annotated[float, BeforeValidator(_seconds), Field(gt=0)]
Items = Annotated[tuple[Any, ...], BeforeValidator(listed)]


class TensorBoardSettings(Section):
    histogram_freq: int = Field(0, ge=0, description="Log histograms of the weights every so many epochs.")
    write_graph: bool = Field(True, description="Fill the Graphs tab.")
    write_images: bool = Field(False, description="Log the weights as images too, with each histogram.")
    write_steps_per_second: bool = Field(False, description="Log the training speed.")


class Settings(Section):
    name: str | None = Field(None, description="The folder under experiments/ and logs/. Default: the file's stem.")
    relative_to: str | None = Field(None, description="The folder that paths start from. Default: the config's own.")
    data: DataSettings = Field(description="The table and its split.")
    architectures: dict[str, Items] = Field(
        min_length=1, description="By name, a list of layers or `{python: file.py:function}`. Every one is swept."
    )
    parameters: dict[str, Any] = Field({}, description="A value is fixed, a list or a range is swept.")
    seeds: Annotated[tuple[Annotated[int, Field(ge=0, lt=2**32)], ...], BeforeValidator(_seeds)] = Field(
        (0,), min_length=1, description="A count (3 means 0, 1 and 2), or a list."
    )
    keep: Literal["last", "best"] = Field("last", description="Save and score the last epoch, or the best one.")
    best: Literal["trial", "ensemble", "refit"] = Field(
        "trial", description="What best/ holds: the winning trial, a weighted mean of trials, or a refit of the winner."
    )
    patience: int | None = Field(None, ge=1, lt=2**31, description="Stop after so many epochs without a new best.")
    drop_remainder: bool = Field(False, description="Skip each epoch's last, smaller batch. It saves compile time.")
    metric: str | None = Field(None, description="The column to rank by. Default: `val_rmse` or `val_log_loss`.")
    metrics: Items = Field((), description="Extra Keras metrics to log, which `metric` may name.")
    method: Literal["grid", "random", "bayes"] = Field("grid", description="How trials are chosen.")
    trials: int | None = Field(None, ge=1, le=MAX_RUNS, description="How many trials `random` or `bayes` tries.")
    search_seed: int = Field(0, ge=0, lt=2**32, description="Seeds `random` and `bayes`.")
    time_limit: Seconds | None = Field(None, description="Start no trial after this long: `90s`, `10m`, `2h`.")
    run_timeout: Seconds | None = Field(None, description="Fail a run that takes longer than this.")
    prune: bool = Field(False, description="Stop the weaker trials early, by successive halving.")
    callbacks: Items = Field((), description="Keras callbacks, stock or your own.")
    tensorboard: TensorBoardSettings = Field(
        TensorBoardSettings(), description="Options of `keras.callbacks.TensorBoard`."
    )
    engine: Literal["auto", "compiled", "fit"] = Field("auto", description="`compiled` or `fit` forces one.")

    @field_validator("seeds")
    @classmethod
    def _distinct(cls, seeds: tuple[int, ...]) -> tuple[int, ...]:
        if len(set(seeds)) < len(seeds):
            raise ValueError("expected each seed once")
        return seeds

    @field_validator("parameters", "callbacks", "metrics", "tensorboard", mode="wrap")
    @classmethod
    def _may_be_blank(cls, value: Any, validate: Callable[[Any], Any], info: Any) -> Any:
        return cls.model_fields[info.field_name].default if value is None else validate(value)


def validate(values: object) -> Settings:
    """Unknown keys are reported first: a misspelt key also makes a required one missing."""
    try:
        return Settings.model_validate(values)
    except ValidationError as failure:
        errors = sorted(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
        raise InputError(_message(errors[0]), errors[0]["loc"]) from None


def _message(error: Any) -> str:
    key, given = error["loc"], error["input"]
    match error["type"]:
        case "extra_forbidden":
            return _unknown_key(key)
        case "missing":
            return "this key is required."
        case "too_short":
            return "this is empty. Expected at least one item."
        case "literal_error":
            return unknown("value", given, re.findall(r"'(.*?)'", error["ctx"]["expected"]))
        case "model_type" | "dict_type":
            return f"expected indented `key: value` lines, got {'nothing' if given is None else repr(given)[:80]}."
    expected = re.sub("^Value error, ", "", error["msg"]).replace("Input should be", "expected")
    return f"{expected}, got {'nothing' if given is None else repr(given)[:80]}."


def _unknown_key(key: Key) -> str:
    section: type[BaseModel] = Settings
    for part in key[:-1]:
        annotation = section.model_fields[str(part)].annotation
        section = next(t for t in (annotation, *get_args(annotation)) if isinstance(t, type))
    homes: dict[str, Container[str]] = {
        "under `parameters`": (*DEFAULTS, CLASS_WEIGHT),
        "under `data`": DataSettings.model_fields,
        "at the top": Settings.model_fields,
    }
    for home, names in homes.items():
        if key[-1] in names:
            return f"unknown key {key[-1]!r} here. Did you mean to put it {home}?"
    remedy = (
        " For its other options, add the stock TensorBoard(...) to `callbacks`."
        if section is TensorBoardSettings
        else ""
    )
    return unknown("key", key[-1], section.model_fields) + remedy
