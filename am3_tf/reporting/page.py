"""What the self-contained pages share: their head, their pictures and their file."""

import base64
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from am3_tf import storage
from am3_tf.errors import UserError

SIDE = 140  # of a thumbnail
MARK = '<!doctype html>\n<meta name="generator" content="am3-tf">\n'


def head(title: str) -> str:
    return f"""{MARK}<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
"""


def check(path: Path, title: str, flag: str, overwrite: bool) -> None:
    """Refuses to replace anything but an earlier page of this title."""
    if not path.exists():
        return
    start = head(title).encode()
    with path.open("rb") as file:
        if file.read(len(start)) != start:
            raise UserError(f"{path} is not a page that this command made; pick a new --{flag}.")
    if not overwrite:
        raise UserError(f"{path} holds an earlier page; add --overwrite or change --{flag}.")


def inline(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def small(pixels: np.ndarray) -> np.ndarray:
    (image := Image.fromarray(pixels)).thumbnail((SIDE, SIDE))
    return np.asarray(image)


def thumbnail(pixels: np.ndarray) -> str:
    Image.fromarray(small(pixels)).save(file := io.BytesIO(), "JPEG", quality=85)
    return f'<img alt="" loading="lazy" src="{inline(file.getvalue(), "jpeg")}">'


@contextmanager
def writing(path: Path, title: str, style: str) -> Iterator[Callable[[str], object]]:
    """Gives a function that adds HTML to the page."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with storage.new_file(path, partial=f".{path.name}{storage.PARTIAL}") as file:

        def write(html: str) -> None:
            file.write(html.encode(errors="backslashreplace"))

        write(f"{head(title)}<style>{style}</style>\n")
        yield write
        write("</html>\n")
