"""Lets Ctrl-C and SIGTERM wait for a checkpoint."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def deferred() -> Iterator[list[int]]:
    """Gives the signals received, which take effect at the end. A second does so at once."""
    received: list[int] = []
    earlier: dict[int, Any] = {}

    def restore() -> None:
        for number, handler in earlier.items():
            signal.signal(number, handler)

    def receive(number: int, frame: object) -> None:
        received.append(number)
        restore()
        os.write(2, b"\nSaving a checkpoint after this step; signal again to stop at once.\n")

    if threading.current_thread() is threading.main_thread():  # the only one that may handle them
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) != signal.SIG_IGN:
                earlier[number] = signal.signal(number, receive)
    try:
        yield received
    finally:
        restore()
    if received:
        signal.raise_signal(received[0])
