"""The classes whose prototypes lean most and least on their names."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from am3_tf import command
from am3_tf.console import note
from am3_tf.data.sampling import InOrder
from am3_tf.errors import UserError
from am3_tf.evaluation.results import ClassMix
from am3_tf.records.reader import Split
from am3_tf.reporting.comparison import Comparison

CLASSES, PICTURES = 5, 3  # at each end; of each class


class Leaning(NamedTuple):
    title: str
    classes: list[tuple[ClassMix, list[np.ndarray]]]


def leanings(comparison: Comparison) -> Iterator[Leaning]:
    """For each AM3 row, at its fewest shots."""
    if comparison.subject.protocol != "episodic":
        return
    for label, row in comparison.rows.items():
        if not (shots := [k for k, cell in row.items() if cell.entries[0].adapts]):
            continue
        results, mixes = [entry.result for entry in row[min(shots)].entries], defaultdict(list)
        for c in (c for result in results for c in result.class_mixes):
            mixes[c.id, c.name].append(c.mix)
        ranked = sorted((ClassMix(*c, fmean(own)) for c, own in mixes.items()), key=lambda c: c.mix)
        count = min(CLASSES, len(ranked) // 2)
        ends = {"most": ranked[:count], "least": ranked[::-1][:count]}
        ids = {c.id for end in ends.values() for c in end}
        pictures = pictures_of(results[0].pictures_dir, comparison.subject.split, ids)
        for word, end in ends.items():
            title = f"{label}, {min(shots)}-shot: the classes that lean {word} on text"
            yield Leaning(title, [(c, pictures.get(c.id, [])) for c in end])


def pictures_of(folder: str, name: str, ids: set[str]) -> dict[str, list[np.ndarray]]:
    if not folder:  # features that came with no pictures
        return {}
    try:
        split = Split(Path(folder), name)
        if split.manifest.features:
            raise UserError(f"{folder} no longer holds pictures.")
        command.load_tensorflow()
        from am3_tf.data.pipeline import batches

        found = {
            c.id: split.members(row)[:PICTURES]
            for row, c in enumerate(split.classes)
            if c.id in ids
        }
        return {
            c: list(next(batches(InOrder(split, at, len(at)), [0]))["images"][0].numpy())
            for c, at in found.items()
        }
    except UserError as error:
        note(f"The classes are shown without pictures. {error}")
        return {}
