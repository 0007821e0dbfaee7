"""What `embed` may be told."""

import dataclasses
from pathlib import Path

from am3_tf.config.settings import Settings, setting
from am3_tf.config.train import PRECISION_HELP, PRECISIONS


@dataclasses.dataclass(frozen=True, kw_only=True)
class EmbedConfig(Settings):
    """Runs a run's backbone once over every split, and writes the features as prepared data."""

    run_dir: Path = setting("A folder made by `python -m am3_tf.train`.")
    data_dir: Path | None = setting("Prepared pictures. Default: what the run trained on.", None)
    output: Path = setting("The folder for the features.")
    precision: str = setting(PRECISION_HELP, "auto", choices=PRECISIONS)
    overwrite: bool = setting("Replace earlier prepared data at --output.", False)
