"""What `evaluate` may be told."""

import dataclasses
from pathlib import Path

from am3_tf.config.settings import Settings, setting
from am3_tf.config.train import PRECISION_HELP, PRECISIONS

PAPER_TASKS, PAPER_QUERIES = 1000, 100
PROTOCOLS = ("episodic", "plain", "generalized")
DRAWS, SEEN_SHOTS = 10, 200


@dataclasses.dataclass(frozen=True, kw_only=True)
class EvaluateConfig(Settings):
    """Scores a run's chosen weights on random tasks, with a 95% interval."""

    run_dir: Path = setting("A folder made by `python -m am3_tf.train`.")
    data_dir: Path | None = setting("Prepared data. Default: what the run trained on.", None)
    split: str = setting("The classes to score.", "test", choices=("train", "val", "test"))
    protocol: str | None = setting(
        "episodic draws a support set for each task. plain draws one for the whole split, and "
        "fits on it. generalized also lets every training class compete. "
        "Default: plain for the baselines that need it, or else episodic.",
        None,
        choices=PROTOCOLS,
    )
    ways: int | None = setting("Classes in a task. Default: as in training.", None, least=2)
    shots: tuple[int, ...] = setting(
        "Support pictures a class; 1,5,10 gives a result for each. Default: as in training.",
        (),
        least=0,
    )
    queries: int | None = setting(
        f"Queries in a task. Default: {PAPER_QUERIES}, or as many as small classes allow.",
        None,
        least=1,
    )
    tasks: int | None = setting(f"Tasks to score. Default: {PAPER_TASKS}.", None, least=1)
    draws: int | None = setting(
        f"For plain and generalized: support sets to draw. Default: {DRAWS}.", None, least=1
    )
    seen_shots: int | None = setting(
        "For plain and generalized: the most pictures to take of each training class. "
        f"Default: {SEEN_SHOTS}; 1 for TADAM, which holds them all in memory at once.",
        None,
        least=1,
    )
    seed: int = setting("Fixes the tasks, whatever the run's own seed.", 0, least=0)
    precision: str = setting(PRECISION_HELP, "auto", choices=PRECISIONS)
    use_names: bool = setting("--nouse_names scores AM3 on its pictures alone, with λ = 1.", True)
    json: bool = setting("Print each result as a JSON object on a line.", False)
    save: bool = setting("Keep each result in the run's folder, for `report`.", True)

    @property
    def task_count(self) -> int:
        return self.tasks or PAPER_TASKS
