"""`split: auto` splits a dated series by time, and nothing else."""

import numpy as np
import pandas as pd
import pytest

from runner.records import FINAL

START = pd.Timestamp("2020-01-01")


def days(numbers):
    return START + pd.to_timedelta(numbers, "D")


def walk(seed=0, dates=None):
    dates, random = days(range(200)) if dates is None else dates, np.random.default_rng(seed)
    return pd.DataFrame(
        {"at": dates, "x": random.normal(size=len(dates)), "y": random.normal(size=len(dates)).cumsum()}
    )


def panel(seed=0, dates=40, trend=0.3):
    random = np.random.default_rng(seed)
    day, shop = np.divmod(np.arange(dates * 7), 7)
    return pd.DataFrame({"at": days(day), "shop": shop, "y": 5 * shop + trend * day + random.normal(size=len(day))})


@pytest.mark.parametrize("arrange", [lambda f: f, lambda f: f[::-1], lambda f: f.sample(frac=1, random_state=0)])
@pytest.mark.parametrize("keys", [{}, {"drop": "at"}, {"features": "x"}])
def test_a_series_in_any_order_keeps_its_latest_rows_back(read, arrange, keys):
    frame = arrange(walk())
    data = read(frame, validation=0.2, test=0.1, **keys)
    train, validation = data.positions(0)

    assert data.facts.split == "ordered" and data.facts.split_reason in data.facts.notes
    assert list(frame["at"].iloc[[*train, *validation]]) == list(days(range(180)))
    assert len(validation) == 40
    assert data.test(data.fold(FINAL)).y.ravel().tolist() == walk()["y"][180:].tolist()


def test_a_panel_is_cut_between_dates(read):
    frame = panel().sample(frac=1, random_state=0)
    data = read(frame, folds=4, test=0.13)

    for fold in range(4):
        train, validation = (frame["at"].iloc[rows] for rows in data.positions(fold))
        assert train.max() < validation.min() and validation.is_monotonic_increasing
    assert data.facts.test_rows == 35


@pytest.mark.parametrize("seed", range(5))
def test_series_of_other_shapes_are_found(read, seed):
    uneven = days(np.sort(np.random.default_rng(seed).uniform(0, 900, 300)))
    frames = [walk(seed, dates) for dates in (uneven, pd.bdate_range(START, periods=60))]
    frames += [walk(seed, pd.date_range(START, periods=24, freq="MS")), panel(seed, dates=12, trend=1)]
    frames.append(walk(seed, uneven).assign(y=lambda f: f["y"] > f["y"].median()))

    assert [read(frame, validation=0.2).facts.split for frame in frames] == ["ordered"] * len(frames)


@pytest.mark.parametrize("name", ["birth_date", "signed_up", "d"])
@pytest.mark.parametrize("effect", [0, 5])
@pytest.mark.parametrize("span", [200, 20_000])
def test_a_date_among_independent_rows_makes_no_series(read, name, effect, span):
    for seed in range(5):
        random = np.random.default_rng(seed)
        age = np.sort(random.integers(0, span, 500))
        frame = pd.DataFrame({name: days(-age), "y": effect * np.sin(2 * age / span) + random.normal(size=500)})
        facts = read(frame, validation=0.2).facts

        assert (facts.split, facts.notes) == ("random", [])
        assert f"{name!r} does not make the rows a series" in facts.split_reason


def test_an_explicit_split_keeps_its_meaning(read):
    frame = walk()[::-1]

    assert read(frame, validation=0.2, split="ordered").positions(0)[1].tolist() == list(range(160, 200))
    assert read(frame, validation=0.2, split="random").facts.split == "random"


def test_rows_without_a_date_train(read):
    frame = walk()
    frame.loc[199, "at"] = pd.NaT

    assert 199 in read(frame, validation=0.2).positions(0)[0]


def test_the_keys_follow_the_rows_that_are_kept_back(read):
    frame, keys = walk(), {"validation": 0.2, "test": 0.2, "drop": "at"}
    backwards = frame.assign(at=frame["at"].to_numpy()[::-1])
    loaded = [read(frame, **keys), read(backwards, **keys), read(frame, split="random", **keys)]

    assert len({data.test_key for data in loaded}) == len({data.facts.fingerprint for data in loaded}) == 3
    assert read(frame, test=0.2, folds=3, seed=5).test_key == loaded[0].test_key


@pytest.mark.parametrize(
    ("name", "start", "step"),
    [("Date", 44_197, 1), ("timestamp", 1.7e9, 60), ("time", 1.7e12, 1000), ("year", 1820, 1), ("date", 2000, 1 / 12)],
)
@pytest.mark.parametrize("dropped", [False, True])
def test_dates_that_are_written_as_numbers_make_a_series_too(read, name, start, step, dropped):
    frame = walk(dates=start + step * np.arange(200)).rename(columns={"at": name}).sample(frac=1, random_state=0)
    data = read(frame, validation=0.2, drop=[name] * dropped)

    assert sorted(frame.index[data.positions(0)[1]]) == list(range(160, 200))


@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("mileage", 44_197 + np.arange(200)),
        ("time", 44_197 + np.arange(200)),
        ("year", 2000 + np.arange(200) ** 0.6 // 1),
    ],
)
def test_other_numbers_and_a_cars_year_make_no_series(read, name, numbers):
    assert read(walk(dates=numbers).rename(columns={"at": name}), validation=0.2).facts.split == "random"
