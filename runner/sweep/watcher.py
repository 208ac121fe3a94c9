"""What a sweep tells whoever watches it."""

from collections.abc import Sequence

from runner.ranking import Standing
from runner.trial import DataFacts, Facts, Run


class Watcher:
    """This one listens in silence."""

    def read(self, data: DataFacts) -> None:
        """The data is read, and the config has passed its checks."""

    def note(self, text: str) -> None:
        """Something that the user should know, said once."""

    def advanced(self, share: float, facts: Facts, recorded: int, leader: Standing | None) -> None:
        """`share` of the work is done, and `recorded` of `facts.planned` runs."""

    def ended(self, runs: Sequence[Run]) -> None:
        """These runs were just recorded."""
