"""Walks users' folders, leaving out what operating systems drop there."""

import os
from collections.abc import Iterator
from pathlib import Path

LITTER = ("__macosx", "thumbs.db", "desktop.ini")


def entries(folder: Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as found:
        kept = [e for e in found if not e.name.startswith(".") and e.name.lower() not in LITTER]
    return sorted(kept, key=lambda entry: entry.name)


def subfolders(folder: Path) -> list[Path]:
    return [Path(entry) for entry in entries(folder) if entry.is_dir()]


def files_below(folder: Path, parents: tuple[Path, ...] = ()) -> Iterator[Path]:
    if (real := folder.resolve()) in parents:  # a link back up the tree
        return
    for entry in entries(folder):
        if entry.is_dir():
            yield from files_below(Path(entry), (*parents, real))
        elif entry.is_file() or entry.is_symlink():
            yield folder / entry.name
