"""Synthetic data for the examples."""

import numpy as np
import pandas as pd


def spirals():
    """Three interleaved arms, which no straight line can tell apart."""
    random = np.random.default_rng(0)
    arm, radius = np.arange(600) % 3, random.uniform(0.2, 1, 600)
    angle = 2 * np.pi * arm / 3 + 5 * radius + random.normal(0, 0.2, 600)
    colour = np.array(["red", "green", "blue"])[arm]
    return pd.DataFrame({"x": radius * np.cos(angle), "y": radius * np.sin(angle), "colour": colour})


def friedman():
    """Friedman's first regression problem: five features that interact, and noise of deviation 1."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.uniform(size=(1000, 5)), columns=list("abcde"))
    signal = 10 * np.sin(np.pi * table.a * table.b) + 20 * (table.c - 0.5) ** 2 + 10 * table.d + 5 * table.e
    return table.assign(y=signal + random.normal(size=1000))


def waves():
    """Noisy sine waves of shape (rows, steps, channels), and how many cycles each has."""
    random = np.random.default_rng(0)
    cycles, phase = random.uniform(1, 4, 400), random.uniform(size=(400, 1))
    signal = np.sin(2 * np.pi * (cycles[:, None] * np.linspace(0, 1, 24) + phase))
    return (signal + random.normal(0, 0.1, signal.shape))[..., None], cycles
