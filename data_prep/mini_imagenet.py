"""miniImageNet: Ravi and Larochelle's CSVs with their pictures, arrays, or class folders."""

import zipfile
from pathlib import Path

from am3_tf.errors import UserError, some
from am3_tf.inputs.folders import files_below
from am3_tf.inputs.tables import key, read_table
from am3_tf.records.manifest import CLASS_SPLITS
from data_prep.benchmark import benchmark_classes
from data_prep.class_folders import find_class_folders
from data_prep.config import PrepareConfig
from data_prep.mini_arrays import read_arrays, split_files
from data_prep.source import Member, Picture, Source
from data_prep.splits import one_split_each
from data_prep.whole import whole


def read(config: PrepareConfig) -> Source:
    root = config.existing_source()
    if (root / "train.csv").is_file():
        if (root / "images").is_dir():
            files = files_below(root / "images")
            return read_listed(root, "images/", {key(file.name): file for file in files})
        if (root / "images.zip").is_file():
            return read_listed(root, "images.zip", zip_members(root / "images.zip"))
        if not any(entry.is_dir() for entry in root.iterdir()):
            raise UserError(f"{root} has lists but no pictures; add images/ or images.zip to it.")
    if arrays := split_files(root):
        return read_arrays(root, arrays)
    found = find_class_folders(root)
    return Source(found.layout, benchmark_classes(config.dataset, found.pictures))


def zip_members(path: Path) -> dict[str, Picture]:
    with whole(path, "mini_imagenet"), zipfile.ZipFile(path) as archive:
        return {key(name.rsplit("/")[-1]): Member(path, name) for name in archive.namelist()}


def read_listed(root: Path, store: str, files: dict[str, Picture]) -> Source:
    labels: dict[str, str] = {}
    pairs = []
    for split in CLASS_SPLITS:
        listing = root / f"{split}.csv"
        for filename, label in read_table(listing, ("filename", "label")):
            if labels.setdefault(key(filename), key(label)) != key(label):
                raise UserError(f"{listing} gives {filename} a second label; keep one.")
            pairs.append((key(label), split))
    splits = one_split_each(pairs, root)
    if missing := [filename for filename in labels if filename not in files]:
        raise UserError(
            f"{root / store} lacks {len(missing)} listed pictures: {some(missing, 3)}; "
            "use the lists that came with these pictures."
        )
    pictures: dict[str, list[Picture]] = {}
    for filename, label in sorted(labels.items()):
        pictures.setdefault(label, []).append(files[filename])
    classes = benchmark_classes("mini_imagenet", pictures, splits)
    return Source(f"CSV lists with {store}", classes, listed=True)
