"""Writes that are whole or absent, whenever the process dies, and checked reads."""

import dataclasses
import errno
import json
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import filelock
import numpy as np

from am3_tf.errors import Damaged, UserError

LOCK = ".lock"
PARTIAL = ".partial"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Creates `folder` and keeps other commands out. The lock dies with the process."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise UserError(f"Another command is writing {folder}; wait for it, or stop it.") from None
    with lock:
        yield


@contextmanager
def new_file(path: Path, partial: str = PARTIAL) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole."""
    staging = path.with_name(partial)
    try:
        with staging.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        staging.replace(path)
    finally:
        staging.unlink(missing_ok=True)


@dataclasses.dataclass(frozen=True)
class Output:
    """A command's --output folder.

    An earlier output holds the file `marker`, and nothing at its top level but `names`.
    """

    path: Path
    marker: str
    names: set[str]
    overwrite: bool
    flag: str = "output"

    @property
    def staging(self) -> Path:
        path = self.path.resolve()
        return path.with_name(f".{path.name}{PARTIAL}")

    def check(self) -> None:
        """Refuses a folder whose replacement would lose something."""
        path = self.path
        if not path.exists() and (old := self.staging / "old").exists():
            with locked(self.staging):  # its replacement was killed between two renames
                old.rename(path)
        if path.resolve() == Path.cwd():
            raise UserError(f"--{self.flag} is the working folder; name a new folder inside it.")
        present = {entry.name for entry in path.iterdir()} if path.is_dir() else set()
        ours = (path / self.marker).is_file() and present <= self.names
        if path.is_file() or (present and not ours):
            raise UserError(
                f"{path} holds files this command did not make; pick a new --{self.flag}."
            )
        if present and not self.overwrite:
            raise UserError(
                f"{path} holds a finished result; add --overwrite or change --{self.flag}."
            )

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """An empty folder that takes the place of `path` only once it is whole."""
        self.check()
        path, staging = self.path.resolve(), self.staging
        new, old = staging / "new", staging / "old"
        with locked(staging):
            for leftover in (new, old, scratch(new)):
                shutil.rmtree(leftover, ignore_errors=True)
            new.mkdir()
            try:
                yield new
                self.check()  # it may have filled in the meantime
                if path.exists():
                    path.rename(old)
                new.rename(path)
            finally:
                if old.exists() and not path.exists():
                    old.rename(path)
                shutil.rmtree(staging, ignore_errors=True)


def scratch(folder: Path) -> Path:
    """A place beside the folder of `Output.writing`, which is cleared with it."""
    return folder.with_name("scratch")


def write_json(path: Path, version: int, content: dict[str, Any], partial: str = PARTIAL) -> None:
    text = json.dumps({"format_version": version, **content}, indent=1, ensure_ascii=False)
    with new_file(path, partial) as file:
        file.write(f"{text}\n".encode(errors="backslashreplace"))  # a name that is not UTF-8


@contextmanager
def read_json(path: Path, version: int) -> Iterator[dict[str, Any]]:
    """A field that the caller finds missing or misshapen is reported as damage."""
    try:
        content = json.loads(path.read_bytes())
        if (found := content["format_version"]) > version:
            raise UserError(f"{path} has format {found}, newer than {version}; upgrade am3-tf.")
        yield content
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{path} is damaged or not am3-tf's; restore it or remake it.") from None


@contextmanager
def read_arrays(path: Path) -> Iterator[Mapping[str, np.ndarray]]:
    try:
        with np.load(path) as stored:
            if stored.zip.testzip():
                raise zipfile.BadZipFile
            yield stored
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        RuntimeError,
        ValueError,
        OSError,
    ) as error:
        # EINVAL is a seek to a damaged offset. Any other number is the system's own fault.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise Damaged(f"{path} is damaged; restore it from a copy, or delete it.") from None
