"""CIFAR-FS and FC100: two divisions of CIFAR-100's classes, with its train and test pooled."""

import pickle
import tarfile
import zlib
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from am3_tf.errors import UserError
from data_prep.benchmark import benchmark_classes
from data_prep.class_folders import find_class_folders
from data_prep.config import PrepareConfig
from data_prep.pickles import text, unpickle
from data_prep.source import Picture, Source

PARTS = ("meta", "train", "test")


def read(config: PrepareConfig) -> Source:
    root = config.existing_source()
    choices = (root, root / "cifar-100-python", root / "cifar-100-python.tar.gz")
    path = next((p for p in choices if p.is_file() or (p / "meta").is_file()), None)
    if path is None:
        found = find_class_folders(root)
        return Source(found.layout, benchmark_classes(config.dataset, found.pictures))
    try:
        pictures = by_class(read_parts(path))
    except (
        pickle.UnpicklingError,
        tarfile.TarError,
        zlib.error,
        EOFError,
        LookupError,
        ValueError,
    ) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(
            f"{path} is not a whole cifar-100-python ({cause}); download it again."
        ) from None
    return Source("cifar-100-python", benchmark_classes(config.dataset, pictures))


def read_parts(path: Path) -> dict[str, dict[str, Any]]:
    parts = {}
    if path.is_dir():
        for part in PARTS:
            with (path / part).open("rb") as file:
                parts[part] = unpickle(file)
        return parts
    with tarfile.open(path) as archive:
        for member in archive:
            part = PurePosixPath(member.name).name
            if part in PARTS and (stream := archive.extractfile(member)):
                parts[part] = unpickle(stream)
    return parts


def by_class(parts: dict[str, dict[str, Any]]) -> dict[str, list[Picture]]:
    names = [text(name) for name in parts["meta"]["fine_label_names"]]
    pictures: dict[str, list[Picture]] = {}
    for part in (parts["train"], parts["test"]):
        planes = np.asarray(part["data"], np.uint8).reshape(-1, 3, 32, 32)
        for label, pixels in zip(part["fine_labels"], planes.transpose(0, 2, 3, 1), strict=True):
            pictures.setdefault(names[label], []).append(pixels)
    return pictures
