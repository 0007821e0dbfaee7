"""CUB-200-2011: its pictures, or xlsa17's ResNet-101 features. Both bring 312 attributes."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from am3_tf.errors import UserError, some
from am3_tf.inputs.tables import read_lines
from am3_tf.records.manifest import SEEN, Features
from data_prep.benchmark import benchmark_classes, built_in
from data_prep.config import PrepareConfig
from data_prep.source import Boxed, Picture, Source, SourceClass
from data_prep.whole import whole

ATTRIBUTES = "attributes/class_attribute_labels_continuous.txt"
FEATURES, SPLITS = "res101.mat", "att_splits.mat"


def read(config: PrepareConfig) -> Source:
    root = config.existing_source()
    for folder in (root, root / "CUB_200_2011", root / "CUB", root / "data/CUB"):
        if (folder / FEATURES).is_file():
            if config.boxes or config.image_size:
                raise UserError(f"{folder} holds features; remove --boxes and --image_size.")
            return read_features(folder)
        if (folder / "images.txt").is_file():
            return read_pictures(folder, config.boxes)
    raise UserError(
        f"{root} has neither images.txt nor {FEATURES}; point --source at either's folder."
    )


def numbered(path: Path) -> dict[str, str]:
    """The rest of each line, by the id that starts it."""
    rows = [line.split(None, 1) for line in read_lines(path) if line.strip()]
    table = {row[0]: row[-1].strip() for row in rows}
    if len(table) != len(rows) or not all(len(row) == 2 and row[0].isdigit() for row in rows):
        raise UserError(f"{path} is not a number and a value on each line; restore CUB's own.")
    return table


def read_pictures(root: Path, boxed: bool) -> Source:
    names, files = numbered(root / "classes.txt"), numbered(root / "images.txt")
    labels = numbered(root / "image_class_labels.txt")
    boxes = numbered(root / "bounding_boxes.txt") if boxed else {}
    pictures: dict[str, list[Picture]] = {}
    try:
        table = np.loadtxt(read_lines(root / ATTRIBUTES), ndmin=2)
        attributes = dict(zip([names[c] for c in sorted(names, key=int)], table, strict=True))
        for number in sorted(files, key=int):
            picture: Picture = root / "images" / files[number]
            if boxed:
                left, top, width, height = map(float, boxes[number].split())
                picture = Boxed(
                    root / "images" / files[number], (left, top, left + width, top + height)
                )
            pictures.setdefault(names[labels[number]], []).append(picture)
    except (KeyError, ValueError) as error:
        raise UserError(f"The lists in {root} do not agree ({error}); restore CUB's own.") from None
    return Source(
        "CUB_200_2011", benchmark_classes("cub", pictures), listed=True, attributes=attributes
    )


def read_mat(path: Path, *needed: str) -> dict[str, Any]:
    import scipy.io  # slow to import

    with whole(path, "xlsa17"), path.open("rb") as file:
        try:
            content = scipy.io.loadmat(file, squeeze_me=True)
        except (scipy.io.matlab.MatReadError, OSError) as error:  # how it reports a short file
            raise EOFError(error) from None
    if missing := [name for name in needed if name not in content]:
        raise UserError(f"{path} lacks {some(missing)}; use xlsa17's own file.")
    return dict(content)


def read_features(root: Path) -> Source:
    stored = read_mat(root / FEATURES, "features", "labels")
    places = ("trainval_loc", "test_seen_loc", "test_unseen_loc")
    lists = read_mat(root / SPLITS, "att", "allclasses_names", *places)
    rows = np.ascontiguousarray(stored["features"].T, np.float32)
    # Labels count in the order of these names, which is not that of classes.txt.
    names = [str(name) for name in lists["allclasses_names"]]
    at = {
        name: np.sort(np.array(lists[name], int, ndmin=1)) - 1
        for name in lists
        if name.endswith("_loc")
    }
    try:
        ids = np.array(names)[stored["labels"].astype(int) - 1]
        unseen, seen = (set(ids[at[name]].tolist()) for name in ("test_unseen_loc", "trainval_loc"))
        if len(ids) != len(rows) or seen & unseen or not np.isfinite(rows).all():
            raise ValueError
    except (IndexError, ValueError):
        raise UserError(
            f"{FEATURES} and {SPLITS} in {root} do not agree; use one release."
        ) from None

    standard, titles = built_in("cub")
    val = {c for c, split in standard.items() if split == "val"}
    if "val_loc" in at:
        val = set(ids[np.intersect1d(at["val_loc"], at["trainval_loc"])].tolist())
    classes = []
    for place, split in zip(places, ("train", SEEN["test"], "test"), strict=True):
        for c in np.unique(ids[at[place]]).tolist():
            own: list[Picture] = list(rows[at[place][ids[at[place]] == c]])
            where = "val" if split == "train" and c in val else split
            classes.append(SourceClass(c, titles.get(c, c), where, own))
    origin = Features("xlsa17's ResNet-101", hashlib.sha256(rows.data).hexdigest(), rows.shape[1])
    attributes = dict(zip(names, lists["att"].T, strict=True))
    return Source("xlsa17's features", classes, listed=True, attributes=attributes, features=origin)
