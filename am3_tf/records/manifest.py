"""manifest.json: what a folder of prepared data holds and where it came from."""

import dataclasses
from pathlib import Path
from typing import Any

from am3_tf import storage
from am3_tf.errors import UserError

FORMAT_VERSION = 4
MANIFEST, SHEET = "manifest.json", "classes.html"
CLASS_SPLITS = ("train", "val", "test")  # no class is in two
SEEN = {"val": "seen_val", "test": "seen_test"}  # held-out pictures of the training classes
SPLITS = (*CLASS_SPLITS, *SEEN.values())
RECORDS, INDEX, EMBEDDINGS = "{}.tfrecord", "{}.index.npy", "{}.embeddings.npy"
FILES = {MANIFEST, SHEET} | {
    pattern.format(split) for pattern in (RECORDS, INDEX, EMBEDDINGS) for split in SPLITS
}
PLAIN = "{}"  # the template that adds nothing to a sentence


@dataclasses.dataclass(frozen=True)
class ClassEntry:
    id: str
    name: str
    words: list[str]  # those averaged into its vector
    count: int
    synset: str | None = None  # its meaning in WordNet, where that was read
    sentence: str | None = None  # what the sentence encoder was given


@dataclasses.dataclass(frozen=True)
class SplitEntry:
    classes: list[ClassEntry]  # in the order of the records and of the embedding table
    sha256: str  # of the records' contents
    embeddings_sha256: str

    @classmethod
    def of(cls, stored: dict[str, Any]) -> "SplitEntry":
        classes = [ClassEntry(**entry) for entry in stored["classes"]]
        return cls(classes, stored["sha256"], stored["embeddings_sha256"])


@dataclasses.dataclass(frozen=True)
class Pictures:
    size: int
    crop: str = "centre"
    filter: str = "bilinear"


@dataclasses.dataclass(frozen=True)
class Features:
    """What made the vectors that stand in for pictures. Equal hashes mean one encoder."""

    source: str = dataclasses.field(compare=False)
    sha256: str
    width: int
    pictures_dir: str = dataclasses.field(default="", compare=False)  # to show them, if still there

    @classmethod
    def of(cls, stored: dict[str, Any] | None) -> "Features | None":
        return cls(**stored) if stored else None


@dataclasses.dataclass(frozen=True)
class Semantics:
    """Where class vectors came from. Equal hashes mean one vector space, whatever the name."""

    source: str = dataclasses.field(compare=False)
    sha256: str
    width: int
    parts: list["Semantics"] = dataclasses.field(default_factory=list, compare=False)  # if joined
    template: str = dataclasses.field(default=PLAIN, compare=False)  # of a sentence encoder

    @classmethod
    def of(cls, stored: dict[str, Any]) -> "Semantics":
        parts = [cls.of(part) for part in stored.get("parts", ())]
        return dataclasses.replace(cls(**stored), parts=parts)


@dataclasses.dataclass(frozen=True)
class Manifest:
    dataset: str
    layout: str
    pictures: Pictures
    semantics: Semantics
    splits: dict[str, SplitEntry]
    features: Features | None = None

    def save(self, folder: Path) -> None:
        storage.write_json(folder / MANIFEST, FORMAT_VERSION, dataclasses.asdict(self))

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        if not (folder / MANIFEST).is_file():
            raise UserError(
                f"There is no prepared data in {folder}; "
                "make it with `python -m data_prep`, or point --data_dir at it."
            )
        with storage.read_json(folder / MANIFEST, FORMAT_VERSION) as content:
            return cls(
                dataset=content["dataset"],
                layout=content["layout"],
                pictures=Pictures(**content["pictures"]),
                semantics=Semantics.of(content["semantics"]),
                splits={name: SplitEntry.of(split) for name, split in content["splits"].items()},
                features=Features.of(content.get("features")),
            )
