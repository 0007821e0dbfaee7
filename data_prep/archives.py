"""Unpacks a source that comes as one file. Nothing in it can land outside its folder."""

import contextlib
import shutil
import tarfile
import zipfile
from pathlib import Path

from am3_tf.console import note
from am3_tf.errors import UserError
from am3_tf.inputs.folders import entries
from data_prep.whole import whole

UTF_8 = 0x800  # the flag of a zip member's name


def unpacked(path: Path, folder: Path) -> Path:
    """Returns the place of its contents, below any folders that only wrap them."""
    folder.mkdir()
    with whole(path, "a zip or tar archive"), path.open("rb") as file:
        note(f"Unpacking {path}.")
        (unzip if file.read(2) == b"PK" else untar)(path, folder)
    while len(inside := entries(folder)) == 1 and inside[0].is_dir(follow_symlinks=False):
        folder = Path(inside[0])
    return folder


def make_room(path: Path, size: int, folder: Path) -> None:
    if size > shutil.disk_usage(folder).free:
        raise UserError(f"There is no room to unpack {path}; put --output on a disk with more.")


def outside(path: Path, name: str) -> UserError:
    return UserError(f"{path} has {name!r}, which leads out of it; repack it with plain files.")


def unzip(path: Path, folder: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        make_room(path, sum(member.file_size for member in archive.infolist()), folder)
        for member in archive.infolist():
            if not member.flag_bits & UTF_8:  # macOS writes UTF-8 without saying so
                with contextlib.suppress(UnicodeError):
                    member.filename = member.filename.encode("cp437").decode()
            member.filename = member.filename.replace("\\", "/")  # as PowerShell writes them
            if not (folder / member.filename).resolve().is_relative_to(folder.resolve()):
                raise outside(path, member.filename)
            archive.extract(member, folder)


def untar(path: Path, folder: Path) -> None:
    with tarfile.open(path) as archive:
        for member in archive:
            make_room(path, member.size, folder)
            try:
                archive.extract(member, folder, filter="data")
            except tarfile.FilterError:
                raise outside(path, member.name) from None
        # tarfile takes a file that stops between two members for a whole one.
        if not archive.fileobj.read(tarfile.BLOCKSIZE):
            raise EOFError("it ends early")
