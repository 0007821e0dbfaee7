"""The standard benchmarks' class splits and names, from the tables in benchmarks/."""

from collections.abc import Mapping
from pathlib import Path

from am3_tf.console import note
from am3_tf.errors import UserError, some
from am3_tf.inputs.tables import read_table
from am3_tf.records.manifest import CLASS_SPLITS
from data_prep.source import Picture, SourceClass

#: Pictures in the training, validation and test splits.
STANDARD = {
    "mini_imagenet": (38_400, 9_600, 12_000),
    "tiered_imagenet": (448_695, 124_261, 206_209),
    "cub": (5_875, 2_946, 2_967),
    "cifar_fs": (38_400, 9_600, 12_000),
    "fc100": (36_000, 12_000, 12_000),
}


def built_in(dataset: str) -> tuple[dict[str, str], dict[str, str]]:
    """The split and the name of each class."""
    table = Path(__file__).with_name("benchmarks") / f"{dataset}.csv"
    rows = list(read_table(table, ("class", "split", "name")))
    return {c: split for c, split, _ in rows}, {c: name for c, _, name in rows}


def benchmark_classes(
    dataset: str, pictures: Mapping[str, list[Picture]], splits: Mapping[str, str] | None = None
) -> list[SourceClass]:
    """Names and divides the classes found. `splits`, if given, overrides the standard ones."""
    standard, names = built_in(dataset)
    splits = splits or standard
    classes = [
        SourceClass(c, names.get(c, c), splits[c], found)
        for c, found in pictures.items()
        if c in splits
    ]
    if not classes:
        raise UserError(
            f"--source has no class of {dataset}, such as {next(iter(standard))}; "
            "check it, or use --dataset=folder for classes of your own."
        )
    if others := sorted(pictures.keys() - splits.keys()):
        note(f"Skipped {len(others)} classes that are not in {dataset}: {some(others)}.")
    totals = tuple(sum(len(c.pictures) for c in classes if c.split == s) for s in CLASS_SPLITS)
    if {c.id: c.split for c in classes} != standard or totals != STANDARD[dataset]:
        note(
            f"This is not the standard {dataset} of {len(standard)} classes and "
            f"{sum(STANDARD[dataset]):,} pictures, so its scores cannot be compared with "
            "published ones."
        )
    return classes
