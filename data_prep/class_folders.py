"""Finds pictures in `<class>/...` or `<split>/<class>/...`."""

import dataclasses
import unicodedata
from pathlib import Path

from am3_tf.console import note
from am3_tf.errors import UserError, some
from am3_tf.inputs.folders import entries, files_below, subfolders
from data_prep.source import Picture
from data_prep.splits import SPLIT_NAMES


@dataclasses.dataclass(frozen=True)
class ClassFolders:
    pictures: dict[str, list[Picture]]  # by class id, from every split folder
    splits: list[tuple[str, str]]  # (class id, split folder); empty without split folders

    @property
    def layout(self) -> str:
        return "<split>/<class>/ folders" if self.splits else "<class>/ folders"


def find_class_folders(root: Path) -> ClassFolders:
    if not root.is_dir():
        raise UserError(f"{root} is not a folder; unpack it, and point --source at the result.")
    top = subfolders(root)
    # CIFAR-100 has a class called train, so a name alone does not make a split folder.
    parents = [f for f in top if f.name.lower() in SPLIT_NAMES and subfolders(f)]
    if len(parents) < 2 and len(parents) != len(top):
        parents = []

    result = ClassFolders({}, [])
    skipped = [str(folder) for folder in top if parents and folder not in parents]
    for parent in parents or [root]:
        for entry in entries(parent):
            if not (files := list(files_below(Path(entry))) if entry.is_dir() else []):
                skipped.append(entry.path)
                continue
            class_id = unicodedata.normalize("NFC", entry.name)
            result.pictures.setdefault(class_id, []).extend(files)
            if parents:
                result.splits.append((class_id, SPLIT_NAMES[parent.name.lower()]))
    if not result.pictures:
        raise UserError(f"{root} has no class folders; lay it out as <class>/<pictures>.")
    if skipped:
        note(f"Skipped {len(skipped)} entries that are not a class with files: {some(skipped)}.")
    return result
