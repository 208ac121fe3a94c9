"""The tutorials' tables. RandomState(n) draws what np.random.seed(n) does in the originals."""

import numpy as np
import pandas as pd


def ten_points():
    x = [-0.5, 1.8, 0.9, 0.4, -1.4, -1.4, -1.8, 1.5, 0.4, 0.8]
    y = [7.7, 98.5, 57.8, 39.2, -15.7, -37.3, -49.1, 75.6, 34.0, 62.3]
    return pd.DataFrame({"x": x, "y": y})


def noisy_line():
    x = np.linspace(-1, 1, 100)
    return pd.DataFrame({"x": x, "y": 2 * x + 1 + 0.4 * np.random.RandomState(5).randn(100)})


def exact_line():
    x = np.arange(1.0, 6.0)
    return pd.DataFrame({"x": x, "y": 2 * x + 3})


def growing_noise():
    random = np.random.RandomState(0)
    x = random.uniform(-2, 4, 200)
    return pd.DataFrame({"x": x, "y": 1.726 * x - 0.84 + random.normal(0, 0.5 + x**2 / 3)})
