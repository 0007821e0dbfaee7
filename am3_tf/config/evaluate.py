"""What `evaluate` may be told."""

import dataclasses
from pathlib import Path

from am3_tf.config.settings import Settings, setting
from am3_tf.config.train import PRECISION_HELP, PRECISIONS

PAPER_QUERIES = 100


@dataclasses.dataclass(frozen=True, kw_only=True)
class EvaluateConfig(Settings):
    """Scores a run's chosen weights on random tasks, with a 95% interval over the tasks."""

    run_dir: Path = setting("A folder made by `python -m am3_tf.train`.")
    data_dir: Path | None = setting("Prepared data. Default: what the run trained on.", None)
    split: str = setting("The classes to score.", "test", choices=("train", "val", "test"))
    ways: int | None = setting("Classes in a task. Default: as in training.", None, least=2)
    shots: tuple[int, ...] = setting(
        "Support pictures a class; 1,5,10 gives a result for each. Default: as in training.",
        (),
        least=1,
    )
    queries: int | None = setting(
        f"Queries in a task. Default: {PAPER_QUERIES}, or as many as small classes allow.",
        None,
        least=1,
    )
    tasks: int = setting("Tasks to score.", 1000, least=1)
    seed: int = setting("Fixes the tasks, whatever the run's own seed.", 0, least=0)
    precision: str = setting(PRECISION_HELP, "auto", choices=PRECISIONS)
    use_names: bool = setting("--nouse_names scores AM3 on its pictures alone, with λ = 1.", True)
    json: bool = setting("Print each result as a JSON object on a line.", False)
