"""Advice from the runs of earlier starts, and the `--set` options that it ends in."""

import shlex
from dataclasses import replace

import numpy as np
import pytest

from runner.config.reader import read_config
from runner.config.space import Range
from runner.records import Provenance
from runner.report.advice import advise
from runner.report.analysis import examine

CONFIG = {"data": {"target": "y"}, "architectures": {"mlp": ["Dense(1)"], "linear": ["Dense(1)"]}}


def started(store, current, config=CONFIG, earlier=CONFIG, data="f00d"):
    """The advice, if the trials numbered in `current` are the config's, and the others those of an earlier start."""
    now = Provenance("", config, "f00d", {}, None, False, {}, "")
    keys = store.put_provenance(now), store.put_provenance(replace(now, config=earlier, data=data))
    runs = [(run, int(run.trial[1:]) in current) for run in store.runs()]
    for run, is_current in runs:
        store.put_run(replace(run, provenance=keys[not is_current]))
    store.plan([run.name for run, is_current in runs if is_current], afresh=True)
    store.put_facts(replace(store.facts(), provenance=keys[0]))
    return advise(examine([store]))


def followed(advice, config=CONFIG):
    return read_config(config, shlex.split(advice[advice.index("--set") :])[1::2])


def rates(made, noises, **earlier):
    values = [0.01, 0.03, 0.1, 0.001, 0.003]
    more = [{"optimizer": "adam"}] * 3 + [{"optimizer": "adam"} | earlier] * 2
    return made.sweep([made.trial(noise=n, learning_rate=v, **m) for n, v, m in zip(noises, values, more, strict=True)])


def test_a_value_is_not_at_the_edge_if_an_earlier_start_tried_beyond_it(made):
    assert started(rates(made, [1, 2, 3, 3, 2]), range(3)) == []


@pytest.mark.parametrize(
    ("options", "parameters", "scope"),
    [
        ({"data": "other"}, {}, "tried."),
        ({"earlier": CONFIG | {"architectures": {"mlp": ["Dense(9)"]}}}, {}, "tried with these layers and settings."),
        ({}, {"optimizer": "sgd"}, "tried with these layers and settings."),
    ],
)
def test_runs_on_other_data_or_with_other_settings_do_not_count(made, options, parameters, scope):
    (advice,) = started(rates(made, [1, 2, 3, 3, 2], **parameters), range(3), **options)

    assert f"0.01, is the lowest that was {scope}" in advice
    assert followed(advice).space["learning_rate"] == (0.003, 0.01)


def test_a_better_trial_of_an_earlier_start_can_be_gone_back_to(made):
    (advice,) = started(rates(made, [2, 3, 4, 3, 1], optimizer="SGD(0.1, momentum=0.9)"), range(3))

    space = followed(advice).space
    assert (space["learning_rate"], space["optimizer"]) == ((0.003,), ("SGD(0.1, momentum=0.9)",))


@pytest.mark.parametrize(
    ("values", "tried"),
    [([1, 2, 3], (3, 4)), ([8, 4, 2], (1, 2)), ([0.1, 0.3, 0.8], (0.8, 0.9)), ([0.0, -1.0, -2.0], (-3.0, -2.0))],
)
def test_the_next_value_continues_the_series_and_keeps_its_kind(made, values, tried):
    (advice,) = started(made.sweep([made.trial(noise=3 - n, size=1, own=v) for n, v in enumerate(values)]), range(3))

    assert repr(followed(advice).space["own"]) == repr(tried)


def test_an_architectures_own_range_is_widened(made):
    own = {"layers": ["Dense(1)"], "parameters": {"width": {"min": 8, "max": 32}}}
    store = made.sweep([made.trial(noise=n, width=w) for n, w in [(3, 9), (2, 16), (1, 31)]])

    (advice,) = started(store, range(3), CONFIG | {"architectures": {"mlp": [own]}})

    config = followed(advice, CONFIG | {"architectures": {"mlp": own}})
    assert config.space_of("mlp")["width"] == Range(8, 51, log=False, integer=True)


def test_only_the_architecture_that_diverged_loses_its_rate(made):
    (advice,) = started(made.sweep(made.grid()), range(18))

    config = followed(advice)
    assert config.own_space == {"mlp": {}, "linear": {"learning_rate": (0.001, 0.01)}}
    assert list(config.layers["linear"]) == ["Dense(1)"]


def test_advice_on_epochs_sets_them_unless_the_sweep_is_tracked(made):
    improving = [made.trial(curve=1 + 4 * np.exp(-made.epochs / 60))]

    assert followed(*started(made.sweep(improving), [0])).space["epochs"] == (200,)
    assert advise(examine([made.sweep(improving, tracked=True)]))[0].endswith("Try more epochs.")


@pytest.mark.parametrize(
    ("schedule", "name", "values"),
    [
        ("CosineDecay(0, $steps, warmup_target=$rate)", "rate", (0.05, 0.5)),
        (
            "CosineDecay(2, 100, warmup_target=3e1)",
            "learning_rate",
            ("CosineDecay(0.02, 100, warmup_target=0.3)", "CosineDecay(0.2, 100, warmup_target=3)"),
        ),
    ],
)
def test_a_schedule_that_diverged_gets_lower_rates(made, schedule, name, values):
    (advice,) = started(made.sweep([made.trial(status="diverged", learning_rate=schedule, rate=5.0)]), [0])

    assert advice.startswith(f"Runs of mlp diverge at {name} ")
    assert followed(advice).space[name] == values


def test_no_option_is_guessed_for_a_schedule_of_the_users_own(made):
    (advice,) = started(made.sweep([made.trial(status="diverged", learning_rate="own.py:steps(3)")]), [0])

    assert advice.endswith("Try lower.")
