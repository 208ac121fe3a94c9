"""`sweeplab init`."""


def init() -> None:
    """Write a config."""
