"""`sweeplab run`."""


def run() -> None:
    """Run a sweep."""
