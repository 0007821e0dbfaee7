"""From a source's classes to a folder of prepared data."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from am3_tf import storage
from am3_tf.console import note, progress
from am3_tf.errors import UserError
from am3_tf.inputs.names import ClassVector
from am3_tf.inputs.pictures import UnreadablePicture
from am3_tf.records.manifest import SPLITS, ClassEntry, Manifest, Pictures, Semantics, SplitEntry
from am3_tf.records.writer import write_split
from data_prep.decoding import Decoded, decoded
from data_prep.source import Source, SourceClass


def write_data(
    dataset: str,
    source: Source,
    vectors: Mapping[str, ClassVector],
    semantics: Semantics,
    form: Pictures,
    output: storage.Output,
) -> Manifest:
    with output.writing() as staging:
        splits = write_splits(source, vectors, form, staging)
        manifest = Manifest(dataset, source.layout, form, semantics, splits, source.features)
        manifest.save(staging)
    return manifest


def write_splits(
    source: Source, vectors: Mapping[str, ClassVector], form: Pictures, folder: Path
) -> dict[str, SplitEntry]:
    ordered = sorted(source.classes, key=lambda c: (SPLITS.index(c.split), c.id))
    pictures = [picture for c in ordered for picture in c.pictures]
    entries = {}
    reading: Any = nullcontext(iter(pictures)) if source.features else decoded(pictures, form)
    with reading as results, progress("pictures", len(pictures), "picture") as bar:
        for split in SPLITS:
            if classes := [c for c in ordered if c.split == split]:
                entries[split] = write_split(
                    folder,
                    split,
                    [uncounted(c, vectors[c.id]) for c in classes],
                    np.stack([vectors[c.id].vector for c in classes]),
                    labelled(classes, results, bar, strict=source.listed),
                )
    if skipped := len(pictures) - sum(c.count for e in entries.values() for c in e.classes):
        note(f"Skipped {skipped} of {len(pictures)} files in all.")
    return entries


def uncounted(entry: SourceClass, vector: ClassVector) -> ClassEntry:
    return ClassEntry(entry.id, entry.name, vector.words, 0, vector.synset, vector.sentence)


def labelled(
    classes: Sequence[SourceClass], results: Iterator[Decoded], bar: tqdm, *, strict: bool
) -> Iterator[tuple[int, np.ndarray]]:
    for label, entry in enumerate(classes):
        empty = True
        for picture, result in zip(entry.pictures, results, strict=False):
            bar.update()
            if not isinstance(result, UnreadablePicture):
                empty = False
                yield label, result
            elif strict:
                raise UserError(f"Cannot read {picture} ({result}); replace it with a whole copy.")
            else:
                note(f"Skipped {picture}: {result}")
        if empty:
            raise UserError(f"Class {entry.id} has no readable picture; add some, or remove it.")
