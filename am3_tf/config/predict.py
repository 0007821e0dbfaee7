"""What `predict` may be told."""

import dataclasses
from pathlib import Path

from am3_tf.config.settings import setting
from am3_tf.config.support import SupportSettings, with_folder
from am3_tf.errors import UserError


@dataclasses.dataclass(frozen=True, kw_only=True)
class PredictConfig(SupportSettings):
    """Classifies photos, given a few of each class. Exits with 2 if a photo could not be read.

    python -m am3_tf.predict --support=support/ new_photos/"""

    photos: tuple[Path, ...] = setting("Files, or folders at any depth.", (), positional=True)
    top_k: int = setting("Answers to show for each photo.", 3, least=1)
    json: bool = setting("Print a JSON object for each photo.", False)
    csv: bool = setting("Print CSV.", False)
    html: Path | None = setting("Also write a contact sheet to this file.", None)
    save: Path | None = with_folder("Keep the classifier in this folder, for --classifier.", None)
    overwrite: bool = setting("Replace an earlier --html or --save.", False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.support and not self.classifier:
            raise UserError("--support is missing; point it at a folder of class folders.")
        if not self.photos and (self.html or not self.save):
            raise UserError("There is nothing to classify; add photos or folders after the flags.")
        if self.json and self.csv:
            raise UserError("--json and --csv both print to stdout; keep one.")
