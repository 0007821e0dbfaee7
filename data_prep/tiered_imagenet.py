"""tieredImageNet: Ren et al.'s pickles, its copies as .npz, class folders, or ImageNet's tree."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from am3_tf.console import note
from am3_tf.errors import UserError
from am3_tf.inputs.class_names import read_class_names
from am3_tf.inputs.names import synonyms
from am3_tf.inputs.tables import key
from am3_tf.records.manifest import CLASS_SPLITS
from data_prep.arrays import mapped
from data_prep.benchmark import benchmark_classes, built_in
from data_prep.class_folders import find_class_folders
from data_prep.config import PrepareConfig
from data_prep.pickles import png_offsets, text, unpickle
from data_prep.source import Pickled, Picture, Source
from data_prep.splits import one_split_each
from data_prep.whole import whole

DATASET = "tiered_imagenet"
PNGS, ARRAY, AUTHORS = "{}_images_png.pkl", "{}_images.npz", "few-shot-{}.npz"
LABELS = "{}_labels.pkl"


class Labels(NamedTuple):
    of_pictures: np.ndarray
    names: dict[int, str]  # empty where the files have none


def read(config: PrepareConfig) -> Source:
    root = config.existing_source()
    layout = next((p for p in (PNGS, ARRAY, AUTHORS) if (root / p.format("train")).is_file()), None)
    if not layout:
        return read_folders(root)
    labels = {split: read_labels(root, layout, split) for split in CLASS_SPLITS}
    nameless = not all(found.names for found in labels.values())
    names = given_names(config, labels) if nameless else {s: of.names for s, of in labels.items()}
    ids = {split: identified(of_split) for split, of_split in names.items()}
    splits = one_split_each(((c, s) for s in ids for c in ids[s].values()), root)

    pictures: dict[str, list[Picture]] = {}
    for split, found in labels.items():
        stored = read_pictures(path := root / layout.format(split), layout, config.output)
        if len(stored) != len(found.of_pictures):
            raise UserError(
                f"{path} has {len(stored)} pictures for {len(found.of_pictures)} labels; "
                "use files from one download."
            )
        for label, picture in zip(found.of_pictures.tolist(), stored, strict=True):
            pictures.setdefault(ids[split][label], []).append(picture)
    classes = benchmark_classes(DATASET, pictures, splits)
    shown = layout.format("<split>") + " (BGR)" * (layout != PNGS)
    return Source(shown, classes, listed=True, renamed=nameless)


def read_folders(root: Path) -> Source:
    standard, _ = built_in(DATASET)
    for train in (root / "train", root / "Data/CLS-LOC/train", root / "ILSVRC/Data/CLS-LOC/train"):
        # In ImageNet's own tree, train/ has every class, and val/ is no part of this data set.
        if any((train / c).is_dir() for c, split in standard.items() if split != "train"):
            found = find_class_folders(train)
            return Source("ImageNet's tree", benchmark_classes(DATASET, found.pictures))
    found = find_class_folders(root)
    return Source(found.layout, benchmark_classes(DATASET, found.pictures))


def read_labels(root: Path, layout: str, split: str) -> Labels:
    if layout == AUTHORS:
        with whole(path := root / layout.format(split), DATASET), np.load(path) as stored:
            return Labels(stored["targets"].ravel().astype(int), {})
    with whole(path := root / LABELS.format(split), DATASET), path.open("rb") as file:
        content = unpickle(file)
        labels = np.ravel(
            content["label_specific" if "label_specific" in content else "labels"]
        ).astype(int)
        names = content.get("label_specific_str", ())
        return Labels(
            labels, {c: text(names[c]) for c in set(labels.tolist())} if len(names) else {}
        )


def read_pictures(path: Path, layout: str, output: Path) -> Sequence[Picture]:
    with whole(path, DATASET):
        if layout == PNGS:
            note(f"Indexing {path}.")
            return [Pickled(path, offset) for offset in png_offsets(path)]
        return list(mapped(path, "images" if layout == ARRAY else "features", output)[..., ::-1])


def given_names(config: PrepareConfig, labels: dict[str, Labels]) -> dict[str, dict[int, str]]:
    """Copies order their classes differently, so no order is guessed."""
    ids = {
        f"{s}/{c}": (s, c) for s, of in labels.items() for c in np.unique(of.of_pictures).tolist()
    }
    given = read_class_names(config.class_names, ids) if config.class_names else {}
    if missing := [class_id for class_id in ids if class_id not in given]:
        raise UserError(
            f"{config.source} does not name its classes, and {len(missing)} have no name yet; give "
            f"--class_names a file with lines such as `{missing[0]},n01530575`, or a name there."
        )
    names: dict[str, dict[int, str]] = {split: {} for split in labels}
    for class_id, (split, label) in ids.items():
        names[split][label] = given[class_id]
    return names


def identified(names: dict[int, str]) -> dict[int, str]:
    """The WordNet id of each name, by which other data sets' classes are known to be the same."""

    def plain(name: str) -> str:
        return key(repr(synonyms(name)))

    known = {plain(spelt): c for c, name in built_in(DATASET)[1].items() for spelt in (c, name)}
    ids = {label: known.get(plain(name), name) for label, name in names.items()}
    if len(set(ids.values())) < len(ids):
        twice = max(ids.values(), key=list(ids.values()).count)
        raise UserError(f"Two classes of one split are both {twice}; give each its own name.")
    return ids
