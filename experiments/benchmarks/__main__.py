"""python -m experiments.benchmarks --torch_python=PATH"""

import dataclasses
import tempfile
from collections.abc import Sequence
from pathlib import Path

from am3_tf import command
from am3_tf.config import flags
from am3_tf.config.settings import Settings, setting
from am3_tf.errors import UserError
from experiments.benchmarks.cases import SIZES, Cases

WITH_TORCH = ("step", "evaluate", "embed", "predict", "serve")
CASES = (*WITH_TORCH, "episodes", "prepare", "words", "help", "scale")


@dataclasses.dataclass(frozen=True, kw_only=True)
class BenchmarkConfig(Settings):
    """Times each feature beside its baseline, on synthetic inputs. Prints a Markdown table."""

    torch_python: str = setting("A Python with torch, transformers and Pillow.", "")
    only: tuple[str, ...] = setting("The cases to run.", CASES, choices=CASES)
    sizes: tuple[str, ...] = setting("The inputs of each case.", SIZES, choices=SIZES)
    work_dir: Path | None = setting("Has room for 25 GB. Default: the temporary folder.", None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.sizes:
            raise UserError("--sizes is empty; make it small, large or both.")
        if not self.torch_python and (needy := [c for c in self.only if c in WITH_TORCH]):
            raise UserError(f"{needy[0]} needs --torch_python; add it, or change --only.")


def main(argv: Sequence[str]) -> None:
    config = flags.parse(BenchmarkConfig, argv)
    print("| Work | Ours | Baseline | Ratio | Peak GB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(dir=config.work_dir) as folder:
        cases = Cases(Path(folder), config.torch_python, config.sizes)
        for name in config.only:
            for row in getattr(cases, name)():
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    command.run(main)
