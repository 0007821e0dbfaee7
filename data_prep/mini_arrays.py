"""miniImageNet's copies as one pickle or .npz for each split, told apart by their keys."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from am3_tf.errors import UserError, some
from am3_tf.records.manifest import CLASS_SPLITS
from data_prep.benchmark import benchmark_classes, built_in
from data_prep.pickles import text, unpickle
from data_prep.source import Picture, Source
from data_prep.splits import SPLIT_NAMES, one_split_each
from data_prep.whole import whole

DATASET = "mini_imagenet"
WORDS = "few-shot-wordemb-{}.npz"
# The two others of that phase hold more pictures of the training classes.
NAME = re.compile(
    r"(?!.*(?:wordemb|phase_val|phase_test))(?:[^.].*[-_])?([a-z]+)\.(?:pkl|pickle|npz)"
)


def split_files(root: Path) -> dict[str, Path]:
    """Empty where `root` is in another layout."""
    found: dict[str, list[Path]] = {split: [] for split in CLASS_SPLITS}
    for path in sorted(root.iterdir()):
        if (match := NAME.fullmatch(path.name.lower())) and match[1] in SPLIT_NAMES:
            found[SPLIT_NAMES[match[1]]].append(path)
    if not any(found.values()):
        return {}
    for split, paths in found.items():
        if len(paths) != 1:
            names = some([path.name for path in paths]) or "none"
            raise UserError(
                f"{root} needs one {split} file, but has {names}; keep one copy, whole."
            )
    return {split: paths[0] for split, paths in found.items()}


def standard_order(split: str) -> list[str]:
    return sorted(c for c, own in built_in(DATASET)[0].items() if own == split)


def rows_of(content: Mapping[str, Any], split: str) -> tuple[str, np.ndarray, dict[str, Any]]:
    """The layout, the pixels, and each class's rows of them."""
    if "class_dict" in content:
        rows = {text(c): own for c, own in content["class_dict"].items()}
        return "cache pickles", content["image_data"], rows
    if "catname2label" in content:
        layout, pixels, labels = "category_split pickles", content["data"], content["labels"]
        ids = {label: text(c) for c, label in content["catname2label"].items()}
    else:
        layout, pixels, labels = "AM3's .npz files", content["features"], content["targets"]
        ids = dict(enumerate(standard_order(split)))
    if len(labels := np.ravel(labels)) != len(pixels):
        raise ValueError(f"it has {len(pixels)} pictures for {len(labels)} labels")
    return layout, pixels, {ids[c]: np.flatnonzero(labels == c) for c in np.unique(labels).tolist()}


def read_arrays(root: Path, files: dict[str, Path]) -> Source:
    pictures: dict[str, list[Picture]] = {}
    names: dict[str, np.ndarray] = {}
    pairs = []
    for split, path in files.items():
        with whole(path, DATASET), path.open("rb") as file:
            packed = file.peek(2).startswith(b"PK")
            layout, pixels, rows = rows_of(dict(np.load(file)) if packed else unpickle(file), split)
            if pixels.dtype != np.uint8 or pixels.shape[3:] != (3,):
                raise ValueError(f"its pictures are {pixels.dtype} {pixels.shape}, not uint8 RGB")
            pictures |= {c: [pixels[row] for row in own] for c, own in rows.items()}
        pairs += [(c, split) for c in rows]
        if packed and (words := root / WORDS.format(split)).exists():
            with whole(words, DATASET), np.load(words) as stored:
                names |= dict(zip(standard_order(split), stored["features"], strict=True))
    classes = benchmark_classes(DATASET, pictures, one_split_each(pairs, root))
    return Source(layout, classes, listed=True, name_vectors=names)
