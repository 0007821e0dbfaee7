"""What `table` may be told."""

import dataclasses
import itertools
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from am3_tf.config.settings import Settings, setting
from am3_tf.errors import UserError


@dataclasses.dataclass(frozen=True, kw_only=True)
class TableConfig(Settings):
    """Trains and scores each row at each shot count and seed, then reports. Again to resume."""

    experiment: str = setting("The flagfile of every run; {shots} in it is filled in.")
    row: tuple[str, ...] = setting(
        "A method and any flags of its own, as in `am3_protonets --mix_input=e`. May be repeated.",
        repeated=True,
    )
    shots: tuple[int, ...] = setting("The shot counts to train at.", (1, 5), least=0)
    seeds: int = setting("Runs of each cell, with seeds from 0.", 5, least=1)
    train: tuple[str, ...] = setting(
        "Flags for every run, as in `--data_dir=DIR --steps=200`. May be repeated.",
        (),
        repeated=True,
    )
    evaluate: tuple[str, ...] = setting(
        "The flags of one evaluation of every run. May be repeated. Default: one with no flags.",
        (),
        repeated=True,
    )
    output: Path = setting("The folder for the runs. Tables that share one share their runs.")
    report: Path | None = setting(
        "The page, which is written anew each time. Default: report.html in --output.", None
    )
    jobs: int = setting("Runs at once, which divide the cores between them.", 1, least=1)

    def trainings(self) -> Iterator[list[str]]:
        """The flags of each run. Seed by seed, so that a table stopped early has every cell."""
        for seed, shots, row in itertools.product(range(self.seeds), self.shots, self.row):
            method, *own = words(row) or [""]
            name = "_".join([method, *(re.sub(r"[^\w.=,]", "", flag) for flag in own)])
            yield [
                f"--flagfile={self.experiment.replace('{shots}', str(shots))}",
                *(flag for text in self.train for flag in words(text)),
                *(f"--method={method}", f"--shots={shots}", f"--seed={seed}", *own),
                f"--run_dir={self.output / f'{name}_{shots}shot_seed{seed}'}",
            ]


def words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        raise UserError(f"{text!r} has a quote that is not closed; mend it.") from None
