"""docs/config.md says what the code does."""

import json
from pathlib import Path

import pytest

from runner.config import document, notation, schema, space
from runner.config.data import DataSettings

PAGE = Path(__file__).parents[2] / "docs" / "config.md"


def key_table(section):
    def default(field):
        if field.is_required():
            return "Required"
        shown = field.default != () and isinstance(field.default, str | int | float | tuple)
        return f"`{json.dumps(field.default)}`".replace('"', "") if shown else ""

    rows = (f"| `{name}` | {default(field)} | {field.description} |\n" for name, field in section.model_fields.items())
    return "| Key | Default | Meaning |\n|---|---|---|\n" + "".join(rows)


@pytest.mark.parametrize("section", [schema.Settings, DataSettings, schema.TensorBoardSettings])
def test_each_table_of_keys_is_what_the_fields_say(section):
    assert f"{key_table(section)}\n" in PAGE.read_text(), f"Put this into {PAGE.name}:\n{key_table(section)}"


def test_the_limits_are_stated():
    stated = PAGE.read_text().partition("## Limits")[2]

    for limit in (document.MAX_BYTES, document.MAX_VALUES, schema.MAX_RUNS, space.MAX_EPOCHS, notation.MAX_ITEMS):
        assert f"| {limit:,}" in stated


def test_the_first_example_is_a_whole_config(planned, written):
    example = PAGE.read_text().partition("```yaml")[2].partition("```")[0]

    assert len(planned(written(example))) == 18
