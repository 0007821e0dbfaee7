"""What `report` may be told."""

import dataclasses
from pathlib import Path

from am3_tf.config.settings import Settings, setting
from am3_tf.config.train import PUBLISHED
from am3_tf.errors import UserError


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReportConfig(Settings):
    """Compares the results that `evaluate` has kept, in one page. Prints the tables as Markdown."""

    runs: tuple[Path, ...] = setting("Runs, or folders of runs.", (), positional=True)
    output: Path = setting(
        "The page. Tables as Markdown and LaTeX, and the plots, go in a folder beside it.",
        Path("report.html"),
    )
    reference: str = setting(
        "The method that paired differences are taken from, where a table has it.",
        "protonets",
        choices=tuple(PUBLISHED),
    )
    overwrite: bool = setting("Replace an earlier report at --output.", False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.runs:
            raise UserError("There is nothing to report on; name the runs' folders.")
