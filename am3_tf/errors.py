"""The error that commands print without a traceback."""

from collections.abc import Sequence


class UserError(Exception):
    """A mistake that the user can mend. The message is one line: the cause, then the cure."""


class Damaged(UserError):
    """A stored file no longer holds what was written."""


def some(items: Sequence[str], most: int = 5) -> str:
    """The first few of `items`, so that a message stays one readable line."""
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest
