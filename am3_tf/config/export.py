"""What `export` may be told."""

import dataclasses
from pathlib import Path

from am3_tf.config.settings import Settings, setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class ExportConfig(Settings):
    """Writes a run's chosen weights as a self-contained SavedModel, for any way and shot."""

    run_dir: Path = setting("A folder made by `python -m am3_tf.train`.")
    output: Path = setting("The folder for the SavedModel.")
    overwrite: bool = setting("Replace an earlier export at --output.", False)
