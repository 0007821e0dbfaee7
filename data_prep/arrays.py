"""Pictures out of an .npz file that is too large for memory."""

import shutil
import tempfile
import zipfile
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from am3_tf.console import note


def mapped(path: Path, key: str, near: Path) -> np.ndarray:
    """The array, unpacked to a file beside `near` that has no name, and so is never left behind."""
    folder = next(parent for parent in near.resolve().parents if parent.is_dir())
    with zipfile.ZipFile(path) as archive, archive.open(f"{key}.npy") as stream:
        read = (
            npy.read_array_header_1_0
            if npy.read_magic(stream)[0] == 1
            else npy.read_array_header_2_0
        )
        shape, fortran, dtype = read(stream)
        if dtype != np.uint8 or len(shape) != 4 or shape[-1] != 3:
            raise ValueError(f"its {key} are {dtype} {shape}, not uint8 (n, height, width, 3)")
        note(f"Unpacking {path}.")
        with tempfile.TemporaryFile(dir=folder) as file:
            shutil.copyfileobj(stream, file, 1 << 20)
            file.flush()
            return np.asarray(np.memmap(file, dtype, "r", 0, shape, "F" if fortran else "C"))
