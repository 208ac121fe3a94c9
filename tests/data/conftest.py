import numpy as np
import pandas as pd
import pytest

from runner.config.data import DataSettings
from runner.data import load


@pytest.fixture
def write(tmp_path):
    def write(content, name="t.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(write):
    """Load text, bytes, a path or a DataFrame with target `y`, unscaled and with every row training."""

    def read(content, **settings):
        settings = {"target": "y", "scale": False} | ({} if "folds" in settings else {"validation": 0}) | settings
        if isinstance(content, pd.DataFrame):
            return load(DataSettings(**settings), content)
        return load(DataSettings(path=write(content) if isinstance(content, str | bytes) else content, **settings))

    return read


@pytest.fixture
def homes():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "size": random.normal(100, 20, 60).round(2),
            "town": random.choice(["Bern", "Oslo", "Zürich"], 60),
            "lift": random.random(60) < 0.5,
            "sold": pd.Timestamp("2022-01-01") + pd.to_timedelta(random.integers(0, 900, 60), "D"),
            "y": random.normal(300, 50, 60).round(1),
        }
    )
    frame.loc[::7, "size"] = np.nan
    return frame
