"""Which classes are for training, validation and test. No class is ever in two."""

from collections.abc import Collection, Iterable
from pathlib import Path

from am3_tf.data.sampling import generator
from am3_tf.errors import UserError, some
from am3_tf.inputs.tables import key, read_table

SPLIT_NAMES = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}
WAYS = 5  # of the default task


def one_split_each(pairs: Iterable[tuple[str, str]], where: Path) -> dict[str, str]:
    splits: dict[str, str] = {}
    for class_id, split in pairs:
        if splits.setdefault(class_id, split) != split:
            raise UserError(
                f"{where} puts class {class_id} in both {splits[class_id]} and {split}; "
                "few-shot splits share no class, so keep it in one."
            )
    return splits


def divide(ids: Collection[str], seed: int) -> dict[str, str]:
    """miniImageNet's 64:16:20, but with enough held-out classes for 5-way tasks if possible."""
    if len(ids) < 6:
        raise UserError(
            f"{len(ids)} classes cannot fill three splits; "
            "add classes to reach 6 (15 for 5-way tasks), or give a --split_file."
        )
    least = min(WAYS, len(ids) // 3)
    val, test = (max(least, round(share * len(ids))) for share in (0.16, 0.2))
    splits = ["val"] * val + ["test"] * test + ["train"] * (len(ids) - val - test)
    generator(seed, "splits", 0).shuffle(splits)
    return dict(zip(sorted(ids), splits, strict=True))


def read_split_file(path: Path, ids: Collection[str]) -> dict[str, str]:
    by_key = {key(class_id): class_id for class_id in ids}
    pairs = []
    for name, split in read_table(path, ("class", "split")):
        if key(name) not in by_key:
            raise UserError(f"{path} lists {name!r}, which has no folder; mend or remove it.")
        if key(split) not in SPLIT_NAMES:
            raise UserError(f"{path} puts {name} in {split!r}; write train, val or test.")
        pairs.append((name if name in ids else by_key[key(name)], SPLIT_NAMES[key(split)]))
    splits = one_split_each(pairs, path)
    if missing := sorted(set(ids) - set(splits)):
        raise UserError(f"{path} gives no split for {some(missing)}; add a row for each.")
    return splits
