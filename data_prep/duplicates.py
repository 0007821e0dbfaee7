"""Keeps a picture out of evaluation if an earlier split has the very same pixels."""

import hashlib

import numpy as np

from am3_tf.console import note
from am3_tf.errors import some


class Duplicates:
    def __init__(self, within_splits: bool) -> None:
        """`within_splits` also drops a second copy in one split, which could be its own query."""
        self.within_splits = within_splits
        self.first: dict[bytes, tuple[str, str]] = {}
        self.dropped: list[str] = []

    def admits(self, pixels: np.ndarray, place: tuple[str, str], source: object) -> bool:
        """`place` is the split and the class. The training split must come first."""
        key = hashlib.sha256(pixels.tobytes()).digest()[:16]
        if (first := self.first.get(key)) is None:
            self.first[key] = place
        elif first[0] != place[0] or (self.within_splits and place[0] != "train"):
            name = f"one of {place[1]}" if isinstance(source, np.ndarray) else source
            self.dropped.append(f"{name} (also in {first[0]} class {first[1]})")
            return False
        return True

    def report(self) -> None:
        if self.dropped:
            note(
                f"Left {len(self.dropped)} duplicates out of evaluation: {some(self.dropped, 20)}."
            )
