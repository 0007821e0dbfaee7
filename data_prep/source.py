"""What a source yields: classes, and where each picture is. No source decodes a picture."""

import dataclasses
from pathlib import Path
from typing import NamedTuple

import numpy as np

from am3_tf.inputs.word_vectors import WordVectors


class Member(NamedTuple):
    archive: Path
    name: str

    def __str__(self) -> str:
        return f"{self.name} in {self.archive}"


Picture = Path | Member | np.ndarray  # a file, a file in a zip, or uint8 RGB pixels


@dataclasses.dataclass(frozen=True)
class SourceClass:
    id: str
    name: str
    split: str
    pictures: list[Picture]


@dataclasses.dataclass(frozen=True)
class Source:
    layout: str  # in words, for the user
    classes: list[SourceClass]
    listed: bool = False  # a list named each picture, so none may be skipped
    word_vectors: WordVectors | None = None  # where the source brings its own
