"""Writes one split: its TFRecords, their offsets and its embedding table."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import tensorflow as tf

from am3_tf.records.manifest import EMBEDDINGS, INDEX, RECORDS, ClassEntry, SplitEntry
from am3_tf.records.reader import FOOTER, HEADER


def write_split(
    folder: Path,
    split: str,
    classes: Sequence[ClassEntry],
    embeddings: np.ndarray,
    pictures: Iterable[tuple[int, np.ndarray]],
) -> SplitEntry:
    """`pictures` yields (row of `classes`, pixels or features), class by class. Counts are made."""
    offsets, counts, digest = [0], [0] * len(classes), hashlib.sha256()
    path = folder / RECORDS.format(split)
    try:
        with tf.io.TFRecordWriter(str(path)) as writer:
            for label, pixels in pictures:
                example = tf.train.Example()
                feature = example.features.feature
                if pixels.ndim == 1:
                    feature["features"].float_list.value.extend(pixels.tolist())
                else:
                    feature["image"].bytes_list.value.append(pixels.tobytes())
                feature["label"].int64_list.value.append(label)
                feature["class_id"].bytes_list.value.append(classes[label].id.encode())
                record = example.SerializeToString(deterministic=True)
                writer.write(record)
                digest.update(record)
                offsets.append(offsets[-1] + HEADER.size + len(record) + FOOTER.size)
                counts[label] += 1
    except tf.errors.OpError as error:
        raise OSError(error.message.splitlines()[0]) from None
    table = embeddings.astype("<f4")
    np.save(folder / INDEX.format(split), np.array(offsets, "<i8"))
    np.save(folder / EMBEDDINGS.format(split), table)
    return SplitEntry(
        classes=[replace(entry, count=n) for entry, n in zip(classes, counts, strict=True)],
        sha256=digest.hexdigest(),
        embeddings_sha256=hashlib.sha256(table.tobytes()).hexdigest(),
    )
