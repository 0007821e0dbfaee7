"""Finds the user's photos: those of the classes, and those to classify."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from am3_tf.console import note, printable
from am3_tf.errors import UserError, some
from am3_tf.inputs.folders import entries, files_below, subfolders
from am3_tf.inputs.pictures import FORMATS

# Such a file is a photo even where it cannot be read, so it is never passed over in silence.
SUFFIXES = {
    *(".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpe", ".jpeg", ".jpg", ".jxl", ".pgm"),
    *(".png", ".ppm", ".tif", ".tiff", ".webp", ".arw", ".cr2", ".cr3", ".dng", ".nef", ".psd"),
}


def is_photo(path: Path) -> bool:
    if path.suffix.lower() in SUFFIXES:
        return True
    try:
        Image.open(path, formats=FORMATS).close()
    except Image.UnidentifiedImageError:
        return False
    except Exception:  # reading it will say what is wrong
        return True
    return True


def skipped(files: list[str], cause: str) -> None:
    note(printable(f"Skipped {len(files)} files that {cause}: {some(files)}."))


def photos_below(folder: Path) -> list[Path]:
    photos: list[Path] = []
    others: list[Path] = []
    for path in files_below(folder):
        (photos if is_photo(path) else others).append(path)
    if others:
        skipped([*map(str, others)], "are not pictures")
    return photos


def find_queries(paths: Iterable[Path]) -> list[Path]:
    """Files as they are named, and the photos below folders."""
    photos = [p for path in paths for p in (photos_below(path) if path.is_dir() else [path])]
    if not photos:
        raise UserError("There is no picture in the folders to classify; check their paths.")
    return photos


def find_support(root: Path) -> dict[str, list[Path]]:
    """Each class's photos, by the name of its folder."""
    if not root.is_dir():
        raise UserError(f"There is no folder {root}; point --support at the class folders.")
    folders = subfolders(root)
    if not folders:
        raise UserError(f"{root} has no class folders; lay it out as <class>/<photos>.")
    for folder in folders:
        if folder.name.lower() == "train" and len(subfolders(folder)) > 1 and len(folders) <= 3:
            raise UserError(f"{root} holds splits, not classes; point --support at {folder}.")
    if loose := [entry.name for entry in entries(root) if not entry.is_dir()]:
        skipped(loose, f"are in {root}, but in no class folder")
    classes: dict[str, list[Path]] = {}
    for folder in folders:
        classes.setdefault(unicodedata.normalize("NFC", folder.name), []).extend(
            photos_below(folder)
        )
    return classes
