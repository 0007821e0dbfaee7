"""Random access to one split of prepared data."""

import hashlib
import struct
from collections.abc import Iterable
from pathlib import Path

import google_crc32c
import numpy as np

from am3_tf.errors import UserError
from am3_tf.records.manifest import EMBEDDINGS, INDEX, RECORDS, SEEN, Manifest

# A TFRecord is: length, the length's checksum, contents, the contents' checksum.
HEADER, FOOTER = struct.Struct("<QI"), struct.Struct("<I")


def checksum(data: bytes) -> int:
    """The masked CRC-32C of the TFRecord format."""
    crc = int(google_crc32c.value(data))
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def framed(record: bytes) -> bytes:
    header = HEADER.pack(len(record), checksum(struct.pack("<Q", len(record))))
    return header + record + FOOTER.pack(checksum(record))


def damaged(path: Path) -> UserError:
    return UserError(f"{path} is missing, cut off or damaged; prepare the data again.")


def load_array(path: Path) -> np.ndarray:
    try:
        return np.asarray(np.load(path))
    except (FileNotFoundError, ValueError, EOFError):
        raise damaged(path) from None


class Split:
    """The pictures of a split, by position. Opens no file of any other split.

    Class c holds the positions from `starts[c]` up to `starts[c + 1]`.
    """

    def __init__(self, folder: Path, name: str) -> None:
        self.manifest = Manifest.load(folder)
        if name not in self.manifest.splits:
            cure = "with --hold_out=0.1" if name in SEEN.values() else "with one"
            other = ", or train with --eval_every=0" if name == "val" else ""
            raise UserError(f"{folder} has no {name} split; prepare it {cure}{other}.")
        self.folder = folder
        self.name = name
        self.entry = self.manifest.splits[name]
        self.classes = self.entry.classes
        self.starts = np.cumsum([0, *(entry.count for entry in self.classes)])

        table, index = folder / EMBEDDINGS.format(name), folder / INDEX.format(name)
        self.embeddings = load_array(table)
        if hashlib.sha256(self.embeddings.tobytes()).hexdigest() != self.entry.embeddings_sha256:
            raise damaged(table)
        self.offsets = load_array(index)
        if len(self.offsets) != len(self) + 1 or (np.diff(self.offsets) <= 0).any():
            raise damaged(index)
        self.path = folder / RECORDS.format(name)
        if not self.path.is_file() or self.path.stat().st_size != self.offsets[-1]:
            raise damaged(self.path)

    def __len__(self) -> int:
        return int(self.starts[-1])

    def members(self, row: int) -> np.ndarray:
        """The positions of a class."""
        return np.arange(self.starts[row], self.starts[row + 1])

    def labels(self, positions: np.ndarray) -> np.ndarray:
        """The class of each position, as a row of `classes`."""
        return np.searchsorted(self.starts, positions, side="right") - 1

    def read(self, positions: Iterable[int]) -> list[bytes]:
        """The serialized tf.train.Example at each position, checked against its checksums."""
        records = []
        with self.path.open("rb", buffering=0) as file:
            for position in positions:
                start, end = self.offsets[position : position + 2].tolist()
                file.seek(start)
                frame = file.read(end - start)
                record = frame[HEADER.size : -FOOTER.size]
                if frame != framed(record):
                    raise damaged(self.path)
                records.append(record)
        return records
