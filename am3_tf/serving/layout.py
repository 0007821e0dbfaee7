"""The files of an export, known without importing TensorFlow."""

from pathlib import Path

from am3_tf import storage
from am3_tf.errors import UserError

FORMAT_VERSION = 1
ABOUT = "assets.extra/am3.json"
FILES = {"saved_model.pb", "fingerprint.pb", "variables", "assets", "assets.extra"}


def versioned(root: Path, version: int, overwrite: bool) -> storage.Output:
    """TensorFlow Serving watches `root`, and serves the folder in it with the highest number."""
    folder = root / str(version)
    if root.is_file() or (root / "saved_model.pb").exists():
        raise UserError(f"{root} is not a folder of numbered versions; pick a new --output.")
    if (folder / ABOUT).exists() and not overwrite:
        raise UserError(f"{folder} holds an export; add --overwrite, or raise --model_version.")
    return storage.Output(folder, ABOUT, FILES, overwrite)
