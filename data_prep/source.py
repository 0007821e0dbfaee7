"""What a source yields: classes, and where each picture is. No source decodes a picture."""

import dataclasses
from pathlib import Path
from typing import NamedTuple

import numpy as np

from am3_tf.inputs.pictures import Box
from am3_tf.inputs.word_vectors import WordVectors
from am3_tf.records.manifest import Features


class Member(NamedTuple):
    archive: Path
    name: str

    def __str__(self) -> str:
        return f"{self.name} in {self.archive}"


class Pickled(NamedTuple):
    pickle: Path
    offset: int

    def __str__(self) -> str:
        return f"the picture at byte {self.offset} of {self.pickle}"


class Boxed(NamedTuple):
    file: Path
    box: Box

    def __str__(self) -> str:
        return str(self.file)


# An array is uint8 RGB pixels or, in a source of features, a float32 row.
Picture = Path | Member | Pickled | Boxed | np.ndarray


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
    attributes: dict[str, np.ndarray] | None = None  # by class id
    name_vectors: dict[str, np.ndarray] | None = None  # the same, for want of word vectors
    features: Features | None = None  # where these stand in for pictures
    renamed: bool = False  # it has applied --class_names itself
