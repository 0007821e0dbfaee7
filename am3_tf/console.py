"""Notes and progress on stderr, and results beside them."""

import re
import sys

from tqdm import tqdm


def note(text: str) -> None:
    """Tells the user something that is not a result, without breaking a progress bar."""
    tqdm.write(text, file=sys.stderr)


def result(line: str) -> None:
    """Prints to stdout, without breaking a progress bar on the same terminal."""
    (tqdm.write if sys.stdout.isatty() else print)(line)


def printable(text: str) -> str:
    """With control characters spelled out, so that a file's name cannot drive the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def progress(description: str, total: int, unit: str, initial: int = 0, delay: float = 0) -> tqdm:
    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        unit_scale=unit == "B",
        initial=initial,
        delay=delay,
        leave=None,
        dynamic_ncols=True,
        # A log file wants few lines, and no cursor movements.
        mininterval=0.2 if sys.stderr.isatty() else 10,
        position=None if sys.stderr.isatty() else 0,
    )
