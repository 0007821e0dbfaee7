"""python -m am3_tf.table --flagfile=experiments/tables/mini.flags"""

import contextlib
import multiprocessing
import os
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import as_completed
from pathlib import Path

from am3_tf import command, evaluate, train
from am3_tf.config import flags
from am3_tf.config.evaluate import EvaluateConfig
from am3_tf.config.report import ReportConfig
from am3_tf.config.table import TableConfig, words
from am3_tf.console import note, progress
from am3_tf.errors import UserError, some
from am3_tf.evaluation import results
from am3_tf.evaluation.protocol import Protocol, evaluation_protocols
from am3_tf.inputs.workers import CORES, processes
from am3_tf.reporting import report
from am3_tf.reporting.comparison import Entry, compare
from am3_tf.training.run import Run

RUNS_A_PROCESS = 12  # TensorFlow keeps some memory for every graph that it has run

Scoring = tuple[EvaluateConfig, dict[Path, Protocol]]  # by where each result is kept


def main(argv: Sequence[str]) -> None:
    config = flags.parse(TableConfig, argv)
    page = config.report or config.output / "report.html"
    report.check(page, overwrite=True)
    planned, pending = {}, {}
    for training in config.trainings():  # every mistake is found before the first run starts
        run, *_ = train.plan(training)
        run.check_folder()
        paths = {path for _, wanted in scorings(run, config) for path in wanted}
        planned[run.folder] = run, paths
        if not run.finished() or paths - results.current(run).keys():
            pending[run.folder] = training
    note(f"{len(planned) - len(pending)} of {len(planned)} runs are done.")
    failed = work_through(pending, config) if pending else []

    entries = [
        Entry(run, result)
        for run, paths in planned.values()
        for path, result in results.current(run).items()
        if path in paths
    ]
    if entries:
        print(report.write(page, compare(entries), ReportConfig.reference, overwrite=True))
        note(f"Wrote {page}")
    if failed:
        raise UserError(f"{len(failed)} runs failed: {some(failed)}; mend them and run this again.")


def scorings(run: Run, config: TableConfig) -> Iterator[Scoring]:
    for text in config.evaluate or [""]:
        asked = flags.parse(EvaluateConfig, [*words(text), f"--run_dir={run.folder}"])
        if not run.config.uses_semantics and 0 in asked.shots:  # that cell stays empty
            shots = flags.show([k for k in asked.shots if k])
            asked = flags.parse(
                EvaluateConfig, [*words(text), f"--run_dir={run.folder}", f"--shots={shots}"]
            )
        protocols = evaluation_protocols(run, asked)
        options = results.options_of(run, asked, protocols[0].split)
        trials = {results.Trial.of(protocol, asked.task_count): protocol for protocol in protocols}
        yield asked, {results.path_of(run, trial, options): p for trial, p in trials.items()}


def work_through(pending: dict[Path, list[str]], config: TableConfig) -> list[str]:
    """Returns the names of the runs that failed. One failure does not stop the others."""
    (logs := config.output / "logs").mkdir(parents=True, exist_ok=True)
    note(f"Each run's progress is in {logs}.")
    failed = []
    with (
        contextlib.closing(outcomes(pending, config, logs)) as ended,
        progress("table", len(pending), "run") as bar,
    ):
        for name, error in ended:
            if error:
                note(f"{name}: {error}")
                failed.append(name)
            bar.update()
    return failed


def outcomes(
    pending: dict[Path, list[str]], config: TableConfig, logs: Path
) -> Generator[tuple[str, str | None], None, None]:
    runs, size = list(pending.items()), RUNS_A_PROCESS * config.jobs
    for start in range(0, len(runs), size):
        with processes(config.jobs) as pool:
            jobs = {
                pool.submit(work, training, config, logs / f"{folder.name}.log"): folder.name
                for folder, training in runs[start : start + size]
            }
            try:
                yield from ((jobs[job], job.result()) for job in as_completed(jobs))
            except BaseException:  # such as Ctrl-C, which must not wait for a run's end
                for worker in multiprocessing.active_children():
                    worker.kill()
                raise


def work(training: list[str], config: TableConfig, log: Path) -> str | None:
    """Runs in a worker process. Returns what went wrong."""
    if config.jobs > 1:
        for name in ("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS", "OMP_NUM_THREADS"):
            os.environ.setdefault(name, str(max(1, CORES // config.jobs)))
    with (
        log.open("a", buffering=1, encoding="utf-8") as file,
        contextlib.redirect_stdout(file),
        contextlib.redirect_stderr(file),
    ):
        try:
            train_and_score(training, config)
        except UserError as error:
            return str(error)
    return None


def train_and_score(training: list[str], config: TableConfig) -> None:
    run, *_ = train.plan(training)
    if not run.finished():
        train.main(training)
    for asked, wanted in scorings(run, config):
        kept = results.current(run)
        if missing := [protocol for path, protocol in wanted.items() if path not in kept]:
            evaluate.evaluate(run, asked, missing)


if __name__ == "__main__":
    command.run(main)
