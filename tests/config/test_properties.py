"""Whatever the text, the reader gives a value or a clear error: never a traceback, and it runs no code."""

from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from runner.config.data import DataSettings
from runner.config.notation import Reader
from runner.config.schema import Settings
from runner.config.space import DEFAULTS
from runner.errors import InputError
from runner.recipe import Call

# Hypothesis cannot see what refers to its generator once conftest.py has frozen the garbage collector.
pytestmark = pytest.mark.filterwarnings("error", "ignore:It looks like `register_random`")

DEFAULT = (Path(__file__).parents[2] / "configs" / "default.yaml").read_text()
TOKENS = [*"()[]{},=*+-/.:$'\"\\ \n#&!|>?%@~0", "**", "//", "Dense", "relu", "$a", "$steps", "1", "1e999", "9" * 400]
TOKENS += ["none", "true", "lambda", "if", "a.py:f", "<<: ", "&x ", "*x", "- ", ": ", "\0", "\ud800", "é", "1j", "b''"]
texts = st.lists(st.sampled_from(TOKENS), max_size=12).map("".join) | st.text(max_size=8)
words = st.sampled_from(["min", "max", "value", "values", "distribution", "uniform", "python", "full", "Dense($a)"])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.integers(0, 9) | st.floats() | words | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words | texts, inner, max_size=3),
    max_leaves=6,
)
ranges = st.fixed_dictionaries({"min": st.integers() | st.floats(), "max": st.integers() | st.floats()})
KEYS = [(key,) for key in Settings.model_fields] + [("data", key) for key in DataSettings.model_fields]
KEYS += [("parameters", key) for key in (*DEFAULTS, "a")] * 3 + [("architectures", "b")] * 9
READER = Reader(("here",), lambda name: 2, lambda reference: reference)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "sweep.yaml"


def check(planned, path, content, overrides=()):
    path.write_bytes(content.encode(errors="surrogatepass"))
    try:
        assert planned(path, overrides)
    except InputError as error:
        assert str(error).startswith((str(path), "--set "))


@given(edits=st.lists(st.tuples(st.integers(0, len(DEFAULT)), st.integers(0, 9), texts), min_size=1, max_size=3))
def test_any_slip_of_the_hand(planned, path, edits):
    content = DEFAULT
    for start, length, text in edits:
        content = content[:start] + text + content[start + length :]
    check(planned, path, content)


@given(key=st.sampled_from(KEYS), value=values | ranges, sampled=st.booleans())
def test_any_value_at_any_key(planned, path, key, value, sampled):
    settings = {"data": {"path": "t.csv"}, "architectures": {"a": ["Dense($a)"]}, "parameters": {"a": 1}}
    settings |= {"method": "random", "trials": 2} if sampled else {}
    (settings[key[0]] if key[1:] else settings)[key[-1]] = value
    check(planned, path, yaml.safe_dump(settings))


@given(key=st.sampled_from(KEYS).map(".".join) | texts, value=texts)
def test_any_override(planned, path, key, value):
    check(planned, path, DEFAULT, [f"{key}={value}"])


@given(texts)
def test_any_notation(text):
    try:
        assert all(isinstance(call, Call) for call in READER.calls(READER.value(text)))
    except InputError as error:
        assert error.key == ("here",)


names = st.sampled_from(["Dense", "relu", "l2", "he_normal"])
arguments = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | names,
    lambda inner: st.builds(
        Call,
        names,
        st.lists(inner, max_size=3).map(tuple),
        st.dictionaries(names, inner, max_size=2).map(lambda named: tuple(sorted(named.items()))),
    ),
    max_leaves=8,
)


@given(arguments)
def test_a_call_reads_back_as_it_is_shown(value):
    assert READER.value(str(value)) == value


@pytest.mark.parametrize(
    "code",
    ["open({}, 'w')", "__import__('pathlib').Path({}).touch()", "(lambda: open({}, 'w'))()", "f\"{{open({}, 'w')}}\""],
)
def test_the_notation_runs_no_code(tmp_path, code):
    with suppress(InputError):
        READER.value(code.format(repr(str(tmp_path / "touched"))))

    assert not list(tmp_path.iterdir())
