"""Which classes train, and which of their pictures are set aside for generalized evaluation."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from am3_tf.data.sampling import generator
from am3_tf.errors import UserError
from am3_tf.records.manifest import SEEN
from data_prep.source import Source, SourceClass


def training_classes(source: Source, merge_val: bool) -> Source:
    """Keeps the held-out pictures of only those classes that train."""
    classes = [
        replace(c, split="train") if merge_val and c.split == "val" else c for c in source.classes
    ]
    trained = {c.id for c in classes if c.split == "train"}
    kept = [c for c in classes if c.split not in SEEN.values() or c.id in trained]
    return replace(source, classes=kept)


def hold_out(source: Source, share: float) -> Source:
    """Divides `share` of each training class between the seen splits that the source lacks."""
    present = {c.split for c in source.classes}
    splits = [seen for unseen, seen in SEEN.items() if unseen in present and seen not in present]
    if not splits:
        raise UserError("This data set holds its own pictures out; remove --hold_out.")
    parts = (divided(c, share, splits) if c.split == "train" else [c] for c in source.classes)
    return replace(source, classes=[c for part in parts for c in part])


def divided(whole: SourceClass, share: float, splits: list[str]) -> Iterator[SourceClass]:
    count = len(whole.pictures)
    each = max(1, round(share * count / len(splits)))
    if each * len(splits) >= count:
        raise UserError(
            f"Class {whole.id} has too few pictures ({count}) to hold some out; "
            "add pictures, or remove --hold_out."
        )
    order = generator(0, f"held out of {whole.id}", 0).permutation(count)
    groups = np.split(order, each * np.arange(1, len(splits) + 1))
    for split, rows in zip((*splits, "train"), groups, strict=True):
        yield replace(whole, split=split, pictures=[whole.pictures[row] for row in sorted(rows)])
