"""Writes one split: its TFRecords, their offsets and its embedding table."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from am3_tf.records.example import example
from am3_tf.records.manifest import EMBEDDINGS, INDEX, RECORDS, ClassEntry, SplitEntry
from am3_tf.records.reader import framed


def write_split(
    folder: Path,
    split: str,
    classes: Sequence[ClassEntry],
    embeddings: np.ndarray,
    pictures: Iterable[tuple[int, np.ndarray]],
) -> SplitEntry:
    """`pictures` yields (row of `classes`, pixels or features), class by class. Counts are made."""
    offsets, counts, digest = [0], [0] * len(classes), hashlib.sha256()
    with (folder / RECORDS.format(split)).open("wb", buffering=1 << 20) as file:
        for label, picture in pictures:
            record = example(classes[label].id, label, picture)
            digest.update(record)
            offsets.append(offsets[-1] + file.write(framed(record)))
            counts[label] += 1
    table = embeddings.astype("<f4")
    np.save(folder / INDEX.format(split), np.array(offsets, "<i8"))
    np.save(folder / EMBEDDINGS.format(split), table)
    return SplitEntry(
        classes=[replace(entry, count=n) for entry, n in zip(classes, counts, strict=True)],
        sha256=digest.hexdigest(),
        embeddings_sha256=hashlib.sha256(table.tobytes()).hexdigest(),
    )
