"""python -m am3_tf.report RUN_DIR... --output=report.html"""

from collections.abc import Sequence
from pathlib import Path

from am3_tf import command
from am3_tf.config import flags
from am3_tf.config.report import ReportConfig
from am3_tf.console import note
from am3_tf.errors import UserError, some
from am3_tf.evaluation import results
from am3_tf.reporting import report
from am3_tf.reporting.comparison import Entry, compare
from am3_tf.training.run import RUN, Run


def main(argv: Sequence[str]) -> None:
    config = flags.parse(ReportConfig, argv)
    report.check(config.output, config.overwrite)
    runs = [Run.load(folder) for given in config.runs for folder in run_folders(given)]
    found = [(run, results.current(run)) for run in runs]
    entries = [Entry(run, result) for run, kept in found for result in kept.values()]
    if unscored := [str(run.folder) for run, kept in found if not kept]:
        message = f"No result is kept for {some(unscored)}; run `python -m am3_tf.evaluate` first."
        if not entries:
            raise UserError(message)
        note(message)
    print(report.write(config.output, compare(entries), config.reference, config.overwrite))
    note(f"Wrote {config.output}")


def run_folders(given: Path) -> list[Path]:
    if (given / RUN).is_file():
        return [given]
    if not (found := sorted(path.parent for path in given.glob(f"*/{RUN}"))):
        raise UserError(f"There is no run in {given}; name runs, or the folder that holds them.")
    return found


if __name__ == "__main__":
    command.run(main)
