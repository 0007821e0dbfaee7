"""From a source's classes to a folder of prepared data."""

import dataclasses
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from am3_tf.console import note, printable, progress
from am3_tf.errors import UserError
from am3_tf.inputs.names import ClassVector
from am3_tf.inputs.pictures import UnreadablePicture
from am3_tf.records.manifest import (
    SHEET,
    SPLITS,
    ClassEntry,
    Manifest,
    Pictures,
    Semantics,
)
from am3_tf.records.writer import write_split
from am3_tf.reporting import class_sheet, page
from data_prep.decoding import Decoded, decoded
from data_prep.duplicates import Duplicates
from data_prep.source import Source, SourceClass


def write_data(
    dataset: str,
    source: Source,
    vectors: Mapping[str, ClassVector],
    semantics: Semantics,
    form: Pictures,
    folder: Path,
) -> Manifest:
    """Fills `folder`, which is empty."""
    ordered = sorted(source.classes, key=lambda c: (SPLITS.index(c.split), c.id))
    pictures = [picture for c in ordered for picture in c.pictures]
    reading: Any = nullcontext(iter(pictures)) if source.features else decoded(pictures, form)
    entries = {}
    with reading as results, progress("pictures", len(pictures), "picture") as bar:
        # A benchmark keeps the repeats within a split that its published figures have.
        sieve = Sieve(results, bar, source.listed, Duplicates(within_splits=dataset == "folder"))
        for split in SPLITS:
            if classes := [c for c in ordered if c.split == split]:
                entries[split] = write_split(
                    folder,
                    split,
                    [uncounted(c, vectors[c.id]) for c in classes],
                    np.stack([vectors[c.id].vector for c in classes]),
                    ((label, kept) for label, c in enumerate(classes) for kept in sieve.kept(c)),
                )
    sieve.duplicates.report()
    if skipped := len(pictures) - sum(c.count for e in entries.values() for c in e.classes):
        note(f"Skipped {skipped} of {len(pictures)} files in all.")
    manifest = Manifest(dataset, source.layout, form, semantics, entries, source.features)
    if not source.features:
        class_sheet.write(folder / SHEET, manifest, sieve.examples)
    manifest.save(folder)
    return manifest


def uncounted(entry: SourceClass, vector: ClassVector) -> ClassEntry:
    return ClassEntry(entry.id, entry.name, vector.words, 0, vector.synset, vector.sentence)


@dataclasses.dataclass
class Sieve:
    """Takes the decoded pictures in order, and leaves out the unreadable and the duplicates."""

    results: Iterator[Decoded]
    bar: tqdm
    strict: bool
    duplicates: Duplicates
    examples: dict[str, list[np.ndarray]] = dataclasses.field(default_factory=dict)

    def kept(self, entry: SourceClass) -> Iterator[np.ndarray]:
        place, lack = (entry.split, entry.id), "no readable picture"
        examples: list[np.ndarray] = []
        for picture, result in zip(entry.pictures, self.results, strict=False):
            self.bar.update()
            if isinstance(result, UnreadablePicture):
                if self.strict:
                    raise UserError(
                        f"Cannot read {picture} ({result}); replace it with a whole copy."
                    )
                note(printable(f"Skipped {picture}: {result}"))
            elif self.duplicates.admits(result, place, picture):
                if len(examples) < class_sheet.PICTURES:
                    examples.append(result if result.ndim == 1 else page.small(result))
                yield result
            else:
                lack = f"only duplicates, such as {self.duplicates.dropped[-1]}"
        if not examples:
            raise UserError(f"Class {entry.id} has {lack}; add pictures, or remove it.")
        self.examples.setdefault(entry.id, examples)
