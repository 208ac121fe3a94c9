"""The errors that reach a user as one message, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

Key = tuple[str | int, ...]


class SweepError(Exception):
    """Something outside the user's input went wrong, such as a full disk."""

    exit_code = 1


class InputError(SweepError):
    """A mistake in a config, a table or an argument.

    `key` is the place in the config that is at fault, if one is: `Origin.located` turns it into file and line.
    """

    exit_code = 2

    def __init__(self, message: str, key: Key = ()) -> None:
        super().__init__(message)
        self.key = key


def unknown(kind: str, word: object, known: Iterable[str]) -> str:
    """Say that `word` is no `kind`, and offer the nearest known one or else a short list."""
    names = {name.casefold(): name for name in known}
    nearest = get_close_matches(str(word).casefold(), names, n=1)
    message = f"unknown {kind} {word!r}."
    if nearest:
        return f"{message} Did you mean {names[nearest[0]]!r}?"
    if not names:
        return message
    listed = ", ".join(list(names.values())[:12])
    return f"{message} Expected one of: {listed}{', ...' if len(names) > 12 else '.'}"
