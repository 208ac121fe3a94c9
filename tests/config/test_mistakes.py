"""A mistake is named by file, line and key, with what was expected."""

import pytest

from runner.config.reader import read_config
from runner.errors import InputError

GOOD = """\
data:
  path: table.csv
  target: y
architectures:
  mlp:
    - Dense($width, relu)
    - Dense(1)
parameters:
  learning_rate: [1e-3, 1e-2]
  width: 8
seeds: 3
"""

# The text replaced, its replacement, and how the message goes on after the file's name.
MISTAKES = [
    ("seeds:", "seed:", "11: seed: unknown key 'seed' here. Did you mean to put it under `data`?"),
    ("seeds:", "sedes:", "11: sedes: unknown key 'sedes'. Did you mean 'seeds'?"),
    ("seeds:", "epochs:", "11: epochs: unknown key 'epochs' here. Did you mean to put it under `parameters`?"),
    ("architectures:", "architecture:", "4: architecture: unknown key 'architecture'. Did you mean 'architectures'?"),
    ("target:", "traget:", "3: data.traget: unknown key 'traget'. Did you mean 'target'?"),
    ("seeds: 3", "seeds: 3\nseeds: 4", "12: seeds: repeated key, first on line 11."),
    ("  width: 8", "  width: 8\n  width: 9", "11: parameters.width: repeated key, first on line 10."),
    ("learning_rate", "learning_rte", "9: parameters.learning_rte: unknown parameter 'learning_rte'. Did you mean 'le"),
    ("  width: 8", "  width: 8\n  seeds: 2", "11: parameters.seeds: unknown parameter 'seeds' here. Did you mean to"),
    ("  width: 8", "  width: 8\n  head: 2", "11: parameters.head: 'head' cannot name a parameter."),
    ("  width: 8", "  width: 8\n  val_rmse: 2", "11: parameters.val_rmse: 'val_rmse' cannot name a parameter."),
    ("$width", "$widht", "6: architectures.mlp: unknown parameter 'widht'. Did you mean 'width'?"),
    ("width: 8", "width: $width", "10: parameters.width: $width is defined by itself."),
    ("[1e-3, 1e-2]", "[]", "9: parameters.learning_rate: the list is empty."),
    ("[1e-3, 1e-2]", "[1e-3, 0.001]", "9: parameters.learning_rate: 0.001 is listed twice."),
    ("[1e-3, 1e-2]", "\n    - 0.1\n    - -1", "11: parameters.learning_rate: expected a number above 0"),
    ("[1e-3, 1e-2]", "1e-3, 1e-2", "9: parameters.learning_rate: expected one value, got '1e-3, 1e-2'. Write a list"),
    ("width: 8", "width: 8, 16", "10: parameters.width: expected one value, got '8, 16'. Write a list as [a, b]."),
    ("width: 8", "width:\n    values: 8, 16", "10: parameters.width: expected one value, got '8, 16'."),
    ("  width: 8", "  width: 8\n  optimizer:\n    - adam, sgd", "12: parameters.optimizer: expected one value"),
    ("[1e-3, 1e-2]", "{min: 1, max: 0.1}", "9: parameters.learning_rate: expected numbers with min below max"),
    ("[1e-3, 1e-2]", "{min: 0.1, mx: 1}", "9: parameters.learning_rate.mx: unknown key 'mx'. Did you mean 'max'?"),
    ("[1e-3, 1e-2]", "{min: 0.1, max: 1}", "9: parameters.learning_rate: a grid cannot sweep a range."),
    ("8", "{min: 1, max: 2, distribution: log_uniform}", "10: parameters.width.distribution: expected uniform, int_"),
    ("8", "{min: 0, max: 2, distribution: log_uniform_values}", "10: parameters.width: log_uniform_values needs a min"),
    ("8", "{min: false, max: true}", "10: parameters.width: expected numbers with min below max"),
    ("8", "{min: -1e308, max: 1e308}", "10: parameters.width: the ends of a range lie within"),
    ("  width: 8", "  width: 8\n  epochs: 2.5", "11: parameters.epochs: expected a whole number from 1 to 1,000,000"),
    ("  width: 8", "  width: 8\n  batch_size: all", "11: parameters.batch_size: expected a whole number from 1, or `f"),
    ("  width: 8", "  width: 8\n  optimizer: adam, sgd", "11: parameters.optimizer: expected one value"),
    ("- Dense(1)", "- Dense(1", "7: architectures.mlp: cannot read 'Dense(1'"),
    ("- Dense(1)", "- keras.layers.Dense(1)", "7: architectures.mlp: cannot read 'keras.layers.Dense(1)': a call st"),
    ("- Dense(1)", "- Dense: 1", "7: architectures.mlp: unknown key 'Dense'."),
    ("- Dense(1)", "- 1", "7: architectures.mlp: expected a name or a call such as Dense(10, relu), got 1."),
    ("parameters:", "  none: []\nparameters:", "8: architectures.none: expected 1 to 1,000 layers"),
    ("parameters:", "  own: {python: no.py:f}\nparameters:", "8: architectures.own: cannot read"),
    ("parameters:", "  own: {python: model.py}\nparameters:", "8: architectures.own: expected file.py:function"),
    ("seeds: 3", "seeds: 0", "11: seeds: expected a count from 1 to 100,000, or a list of seeds, got 0."),
    ("seeds: 3", "seeds: []", "11: seeds: this is empty."),
    ("seeds: 3", "seeds: [1, 1]", "11: seeds: expected each seed once"),
    ("seeds: 3", "seeds: [1, -1]", "11: seeds: expected greater than or equal to 0, got -1."),
    ("seeds: 3", "patience: true", "11: patience: expected a number, got True."),
    ("seeds: 3", "method: bayesian", "11: method: unknown value 'bayesian'. Did you mean 'bayes'?"),
    ("seeds: 3", "method: bayes", "11: method: `bayes` must know when to stop."),
    ("seeds: 3", "time_limit: soon", "11: time_limit: expected seconds, or a time such as 90s, 10m or 2h"),
    ("seeds: 3", "metric: val_rsme", "11: metric: unknown metric 'val_rsme'. Did you mean 'val_rmse'?"),
    ("seeds: 3", "metric: mae", "11: metric: 'mae' is measured on training rows. Did you mean 'val_mae'?"),
    ("seeds: 3", "metrics: [mae]", "11: metrics: 'mae' is logged already."),
    ("seeds: 3", "name: ../up", "11: name: '../up' cannot name a sweep's folder."),
    ("seeds: 3", "tensorboard: {histogram_frq: 1}", "11: tensorboard.histogram_frq: unknown key 'histogram_frq'. Did"),
    ("target: y", "target: y\n  validation: 20", "4: data.validation: expected less than 1, got 20."),
    ("target: y", "target: y\n  test: 0.9", "4: data.test: `validation` and `test` leave no rows to train on."),
    ("target: y", "target: y\n  python: a.py:f", "4: data.python: give `path` or `python`, not both."),
    ("data:\n  path: table.csv\n  target: y\n", "", "1: data: this key is required."),
    ("data:\n  path: table.csv\n  target: y\n", "data: t.csv\n", "1: data: expected indented `key: value` lines"),
    ("table.csv", '"~a\\0"', "2: data.path: expected the name of a file"),
    ("  target", "\ttarget", "3: not valid YAML: found character '\\t' that cannot start any token. Indent with sp"),
    ("seeds: 3", "seeds:\xa03", "11: there is a non-breaking space on this line. Type a plain one."),
    ("[1e-3, 1e-2]", "[1e-3, 1e-2", "10: not valid YAML: expected ',' or ']', but got ':'. Close the [ of line 9"),
    ("seeds: 3", "seeds: !!python/object/apply:os.getpid []", "11: YAML tags such as"),
    (GOOD, "", "1: expected a config, with the keys `data` and `architectures`."),
]


@pytest.mark.parametrize(("old", "new", "message"), MISTAKES, ids=[new[:40] for _, new, _ in MISTAKES])
def test_a_mistake_is_named_by_file_line_and_key(planned, written, old, new, message):
    path = written(GOOD.replace(old, new))

    with pytest.raises(InputError) as refusal:
        planned(path)

    assert str(refusal.value).startswith(f"{path}:{message}")
    assert refusal.value.exit_code == 2


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("parameters.epochs=0", "--set parameters.epochs: expected a whole number"),
        ("data.tagret=y", "--set data.tagret: unknown key 'tagret'. Did you mean 'target'?"),
        ("paramters.epochs=5", "--set paramters: unknown key 'paramters'. Did you mean 'parameters'?"),
        ("seeds", "--set seeds: expected KEY=VALUE"),
        ("seeds=[1", "--set seeds:1: not valid YAML"),
    ],
)
def test_a_mistake_in_an_override_is_not_blamed_on_the_file(planned, written, override, message):
    with pytest.raises(InputError) as refusal:
        planned(written(GOOD), [override])

    assert str(refusal.value).startswith(message)


def test_a_missing_config_points_to_init(tmp_path):
    with pytest.raises(InputError, match=r"No such file.*sweeplab init"):
        read_config(tmp_path / "absent.yaml")


ALIASES = "a0: &a0 [x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(18))
PAST_A_LIMIT = {
    "size": (GOOD + "#" * 300_000, "at most 256,000 bytes"),
    "aliases": (ALIASES, "at most 100,000 values"),
    "a list in itself": ("a: &a [*a]", "nested 20 deep"),
    "a merge in itself": ("a: &a {<<: *a}", "20 deep"),
    "nesting": ("a: " + "[" * 5000 + "]" * 5000, "20 deep"),
    "digits": (GOOD.replace("seeds: 3", "seeds: 1" + "_000" * 2000), "expected a count"),
    "seeds": (GOOD.replace("seeds: 3", "seeds: 10000000000"), "from 1 to 100,000"),
    "runs": (GOOD.replace("seeds: 3", "seeds: 60000"), "more than 100,000 runs"),
    "layers": (GOOD.replace("- Dense(1)", "- Dense(1) * 1000"), "1 to 1,000 layers"),
    "repeats": (GOOD.replace("- Dense(1)", "- Dense(1) * 1000 * 1000 * 1000"), "more than 10,000 values"),
    "brackets": (GOOD.replace("Dense(1)", "Dense" + "(" * 5000 + ")" * 5000), "cannot read"),
    "encoding": (GOOD.replace("y", "é").encode("latin-1"), "UTF-8"),
}


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_a_config_past_a_limit_is_refused(planned, written, limit):
    content, message = PAST_A_LIMIT[limit]

    with pytest.raises(InputError, match=message):
        planned(written(content))
