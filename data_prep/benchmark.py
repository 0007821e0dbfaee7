"""The standard benchmarks' class splits and names, from the tables in benchmarks/."""

from collections.abc import Mapping
from pathlib import Path

from am3_tf.console import note
from am3_tf.errors import UserError, some
from am3_tf.inputs.tables import read_table
from data_prep.source import Picture, SourceClass

PICTURES_A_CLASS = 600


def benchmark_classes(
    dataset: str, pictures: Mapping[str, list[Picture]], splits: Mapping[str, str] | None = None
) -> list[SourceClass]:
    """Names and divides the classes found. `splits`, if given, overrides the standard ones."""
    table = Path(__file__).with_name("benchmarks") / f"{dataset}.csv"
    rows = list(read_table(table, ("class", "split", "name")))
    standard, names = {c: split for c, split, _ in rows}, {c: name for c, _, name in rows}
    splits = splits or standard
    classes = [
        SourceClass(c, names.get(c, c), splits[c], found)
        for c, found in pictures.items()
        if c in splits
    ]
    if not classes:
        raise UserError(
            f"--source has no class of {dataset}, such as {rows[0][0]}; "
            "check it, or use --dataset=folder for classes of your own."
        )
    if others := sorted(pictures.keys() - splits.keys()):
        note(f"Skipped {len(others)} classes that are not in {dataset}: {some(others)}.")
    if {c.id: (c.split, len(c.pictures)) for c in classes} != {
        c: (split, PICTURES_A_CLASS) for c, split in standard.items()
    }:
        note(
            f"This is not the standard {dataset} of {len(rows)} classes with {PICTURES_A_CLASS} "
            "pictures each, so its scores cannot be compared with published ones."
        )
    return classes
