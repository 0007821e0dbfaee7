"""What `export` may be told."""

import dataclasses
from pathlib import Path

from am3_tf.config.settings import setting
from am3_tf.config.support import SupportSettings, with_classes
from am3_tf.errors import UserError


@dataclasses.dataclass(frozen=True, kw_only=True)
class ExportConfig(SupportSettings):
    """Writes a self-contained SavedModel.

    With --support or --classifier it holds the classes, and takes JPEG and PNG files.
    With --run_dir alone, the support set is one of its inputs."""

    output: Path = setting("The folder for the SavedModel.")
    model_version: int = with_classes("The numbered folder inside --output.", 1, least=0)
    overwrite: bool = setting("Replace an earlier export at --output.", False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.run_dir or self.support or self.classifier):
            raise UserError("--run_dir is missing; add it, or --support, as --help describes.")
