"""A saved classifier's folder."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from am3_tf import storage
from am3_tf.errors import UserError

FORMAT_VERSION = 1
ABOUT, SUPPORT, MODEL = "classifier.json", "support.npz", "model"


class SupportClass(NamedTuple):
    embedded: np.ndarray  # a row for each photo
    vector: np.ndarray  # of its name; zeros for none


def output(folder: Path, overwrite: bool) -> storage.Output:
    return storage.Output(folder, ABOUT, {ABOUT, SUPPORT, MODEL}, overwrite, flag="save")


def write(folder: Path, classes: dict[str, SupportClass], use_names: bool) -> None:
    if not classes:
        raise UserError("The classifier has no class yet; add some before saving it.")
    embedded, vectors = zip(*classes.values(), strict=True)
    with storage.new_file(folder / SUPPORT) as file:
        np.savez(file, embedded=np.concatenate(embedded), vectors=np.stack(vectors))
    listed = [{"name": name, "photos": len(c.embedded)} for name, c in classes.items()]
    storage.write_json(folder / ABOUT, FORMAT_VERSION, {"use_names": use_names, "classes": listed})


def model_in(folder: Path) -> Path:
    if not (folder / ABOUT).is_file():
        raise UserError(f"There is no classifier in {folder}; make one with `predict --save`.")
    return folder / MODEL


def read(folder: Path) -> tuple[dict[str, SupportClass], bool]:
    """The classes, and whether their names are read."""
    with storage.read_json(folder / ABOUT, FORMAT_VERSION) as about:
        with storage.read_arrays(folder / SUPPORT) as arrays:
            embedded, vectors = arrays["embedded"], arrays["vectors"]
        *parts, rest = np.split(embedded, np.cumsum([c["photos"] for c in about["classes"]]))
        if len(rest) or [len(part) for part in parts] != [c["photos"] for c in about["classes"]]:
            raise ValueError(folder)
        rows = zip(about["classes"], parts, vectors, strict=True)
        return {c["name"]: SupportClass(*own) for c, *own in rows}, bool(about["use_names"])
