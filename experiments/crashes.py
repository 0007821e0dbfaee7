"""python -m experiments.crashes --small_disk=DIR"""

import contextlib
import dataclasses
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from am3_tf import command, storage
from am3_tf.config import flags
from am3_tf.config.settings import Settings, setting
from am3_tf.errors import UserError

LARGEST_DISK = 200_000_000
PREPARE = ("data_prep", "--dataset=demo", "--overwrite", "--output={}/data")
TRAIN = (
    "am3_tf.train",
    "--data_dir={}/data",
    "--run_dir={}/run",
    "--method=protonets",
    "--widths=4",
)
TRAINING = ("--steps=150", "--eval_every=0", "--checkpoint_seconds=0", "--log_every=1")
EXPORT = ("am3_tf.export", "--run_dir={}/run", "--overwrite", "--output={}/model")


@dataclasses.dataclass(frozen=True, kw_only=True)
class CrashConfig(Settings):
    """Kills data_prep, train and export at random moments, and fills their disk."""

    kills: int = setting("For each command.", 20, least=0)
    small_disk: Path | None = setting(
        "A folder on a disk of 30 to 200 MB, which may be filled.", None
    )
    seed: int = setting("Fixes the moments.", 0)


def require(holds: object, what: str) -> None:
    if not holds:
        raise UserError(f"It is not so that {what}.")


def start(argv: Sequence[str], root: Path) -> subprocess.Popen[str]:
    words = [sys.executable, "-m", *(word.replace("{}", str(root)) for word in argv)]
    return subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def complete(argv: Sequence[str], root: Path) -> None:
    errors = (process := start(argv, root)).communicate()[1]
    require(not process.returncode, f"{argv[0]} completes ({errors[-200:]!r})")


def contents(folder: Path) -> dict[Path, bytes]:
    return {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def weights(path: Path) -> dict[str, bytes]:
    with storage.read_arrays(path) as stored:
        return {name: np.asarray(stored[name]).tobytes() for name in stored}


def loads(export: Path) -> bool:
    script = "import sys, tensorflow as tf; tf.saved_model.load(sys.argv[1])"
    return not subprocess.run(
        [sys.executable, "-c", script, export], capture_output=True
    ).returncode


def kill(argv: Sequence[str], root: Path, sign: Path, seconds: float) -> bool:
    """That long after `sign` changes, since start-up writes nothing. False if it ended first."""

    def stamp() -> int | None:
        with contextlib.suppress(FileNotFoundError):
            return sign.stat().st_mtime_ns
        return None

    before = stamp()
    with start(argv, root) as process:
        while process.poll() is None and stamp() in (before, None):
            time.sleep(0.001)
        time.sleep(seconds)
        process.kill()
    return process.returncode != 0


def kill_writer(
    argv: Sequence[str], root: Path, name: str, sign: str, span: float, config: CrashConfig
) -> None:
    complete(argv, root)
    kills, moments = 0, random.Random(config.seed)
    while kills < config.kills:
        before = contents(root / name)
        kills += kill(
            argv, root, root / f".{name}{storage.PARTIAL}" / sign, moments.uniform(0, span)
        )
        after = contents(root / name)
        # Where the new one was already in place, an export's bytes differ.
        whole = after == before or (after.keys() == before.keys() and loads(root / name))
        require(whole, f"a killed {argv[0]} leaves a whole {name}")
    complete(argv, root)
    print(f"{argv[0]}: killed {kills} times", flush=True)


def kill_training(root: Path, config: CrashConfig) -> dict[str, bytes]:
    """Returns the weights of an unbroken run."""
    complete(TRAIN + TRAINING, root)
    unbroken, moments = weights(root / "run/model.npz"), random.Random(config.seed)
    shutil.rmtree(root / "run")
    for _ in range(config.kills):
        require(
            kill(TRAIN + TRAINING, root, root / "run/checkpoints", moments.uniform(0, 0.08)),
            "the run is long enough",
        )
        require(not (root / "run/model.npz").exists(), "a killed run looks unfinished")
        for checkpoint in root.glob("run/checkpoints/step-*.npz"):
            weights(checkpoint)
    complete(TRAIN + TRAINING, root)
    require(weights(root / "run/model.npz") == unbroken, "a killed run ends as an unbroken one")
    print(f"am3_tf.train: killed {config.kills} times", flush=True)
    return unbroken


@contextlib.contextmanager
def full(root: Path, spare: int) -> Iterator[None]:
    (filler := root / "filler").write_bytes(bytes(shutil.disk_usage(root).free - spare))
    yield
    filler.unlink()


def fill_disk(root: Path, unbroken: dict[str, bytes]) -> None:
    for argv, name in ((PREPARE, "data"), (TRAIN + TRAINING, "run"), (EXPORT, "model")):
        if name == "run":
            kill(argv, root, root / "run/checkpoints", 0.2)
        else:
            complete(argv, root)
        before = contents(root / name)
        for spare in (0, 12_000):
            with full(root, spare):
                errors = (process := start(argv, root)).communicate()[1]
            require(
                process.returncode and "free space" in errors and "Traceback" not in errors,
                f"{argv[0]} names a full disk ({errors[-300:]!r})",
            )
            require(
                name == "run" or contents(root / name) == before,
                f"a full disk leaves {name} as it was",
            )
        complete(argv, root)
        print(f"{argv[0]}: survived a full disk", flush=True)
    require(weights(root / "run/model.npz") == unbroken, "a full disk changes no weight")


def main(argv: Sequence[str]) -> None:
    config = flags.parse(CrashConfig, argv)
    if config.small_disk and shutil.disk_usage(config.small_disk).total > LARGEST_DISK:
        raise UserError("--small_disk is on a large disk; mount a tmpfs of 30 MB for it.")
    with tempfile.TemporaryDirectory() as folder:
        kill_writer(PREPARE, root := Path(folder), "data", "new", 1.2, config)
        unbroken = kill_training(root, config)
        kill_writer(EXPORT, root, "model", "new/variables", 0.15, config)
    if config.small_disk:
        with tempfile.TemporaryDirectory(dir=config.small_disk) as folder:
            fill_disk(Path(folder), unbroken)


if __name__ == "__main__":
    command.run(main)
