"""CIFAR-FS and FC100: two divisions of CIFAR-100's classes, with its train and test pooled."""

from pathlib import Path

import numpy as np

from data_prep.benchmark import benchmark_classes
from data_prep.class_folders import find_class_folders
from data_prep.config import PrepareConfig
from data_prep.pickles import text, unpickle
from data_prep.source import Picture, Source
from data_prep.whole import whole


def read(config: PrepareConfig) -> Source:
    root = config.existing_source()
    folder = next((p for p in (root, root / "cifar-100-python") if (p / "meta").is_file()), None)
    if folder is None:
        found = find_class_folders(root)
        return Source(found.layout, benchmark_classes(config.dataset, found.pictures))
    return Source("cifar-100-python", benchmark_classes(config.dataset, by_class(folder)))


def by_class(folder: Path) -> dict[str, list[Picture]]:
    with whole(path := folder / "meta", "CIFAR-100"), path.open("rb") as file:
        names = [text(name) for name in unpickle(file)["fine_label_names"]]
    pictures: dict[str, list[Picture]] = {}
    for path in (folder / "train", folder / "test"):
        with whole(path, "CIFAR-100"), path.open("rb") as file:
            part = unpickle(file)
            planes = np.asarray(part["data"], np.uint8).reshape(-1, 3, 32, 32)
            for label, pixels in zip(
                part["fine_labels"], planes.transpose(0, 2, 3, 1), strict=True
            ):
                pictures.setdefault(names[label], []).append(pixels)
    return pictures
