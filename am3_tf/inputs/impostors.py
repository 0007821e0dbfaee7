"""Files that a failed download or clone leaves under the name of the real thing."""

from pathlib import Path

from am3_tf.errors import UserError


def impostor(start: bytes) -> str | None:
    """What a file that starts so really is."""
    if (
        start.lstrip(b"\xef\xbb\xbf \t\r\n")
        .lower()
        .startswith((b"<!doctype html", b"<html", b"<?xml"))
    ):
        return "a web page"
    return "a Git LFS pointer" if start.startswith(b"version https://git-lfs") else None


def refuse_impostor(path: Path) -> None:
    with path.open("rb") as file:
        if kind := impostor(file.read(200)):
            raise UserError(f"{path} is {kind}, not the data; download the file itself.")
