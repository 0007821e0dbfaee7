"""One self-contained page of photos and their predictions, written as they come."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from am3_tf import storage
from am3_tf.errors import UserError
from am3_tf.serving.classifier import Prediction

SIDE = 140  # of a thumbnail
MARK = '<!doctype html>\n<meta name="generator" content="am3-tf">\n'
HEAD = f"""{MARK}<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Predictions</title>
<style>
:root {{ color-scheme: light dark; font: 14px system-ui, sans-serif }}
body {{ margin: 1.5em }}
h2 {{ margin: 1em 0 .5em }}
section {{ display: grid; grid-template-columns: repeat(auto-fill, {SIDE}px); gap: 1.2em }}
figure {{ margin: 0; overflow-wrap: anywhere }}
img, .blank {{ display: grid; width: {SIDE}px; height: {SIDE}px; border-radius: 4px }}
.blank {{ place-content: center; background: #8882 }}
p {{ display: flex; justify-content: space-between; gap: .5em; margin: 2px 0; padding: 1px 3px;
  background: linear-gradient(90deg, #38f5 var(--p, 0%), transparent 0) }}
p:first-of-type {{ font-weight: 600 }}
p span + span {{ flex: none }}
small {{ opacity: .7 }}
</style>
"""


def check(path: Path, overwrite: bool) -> None:
    if not path.exists():
        return
    with path.open("rb") as file:
        if file.read(len(MARK)) != MARK.encode():
            raise UserError(f"{path} is not a contact sheet; pick a new --html.")
    if not overwrite:
        raise UserError(f"{path} holds an earlier sheet; add --overwrite or change --html.")


class Sheet:
    def __init__(self, file: BinaryIO) -> None:
        self.file, self.open = file, False
        self.write(HEAD)

    def write(self, html: str) -> None:
        self.file.write(html.encode(errors="backslashreplace"))

    def section(self, title: str) -> None:
        self.write(f"{'</section>' * self.open}<h2>{title}</h2><section>\n")
        self.open = True

    def add_class(self, name: str, count: int, mix: float, pixels: np.ndarray | None) -> None:
        photos = f"{count} photo{'s' * (count != 1)}"
        picture = picture_of(pixels, photos if count else "name only")
        self.figure(picture, f"<p>{escape(name)}</p>", f"{photos}, λ = {mix:.2f}")

    def add(self, photo: Path, pixels: np.ndarray, prediction: Prediction, top_k: int) -> None:
        bars = "".join(
            f'<p style="--p:{p:.0%}"><span>{escape(name)}</span><span>{p:.0%}</span></p>'
            for name, p in prediction.top(top_k)
        )
        self.figure(picture_of(pixels), bars, str(photo))

    def add_unreadable(self, message: str) -> None:
        self.figure(picture_of(None, "unreadable"), "", message)

    def figure(self, picture: str, html: str, footnote: str) -> None:
        caption = f"<figcaption>{html}<small>{escape(footnote)}</small></figcaption>"
        self.write(f"<figure>{picture}{caption}</figure>\n")


def picture_of(pixels: np.ndarray | None, otherwise: str = "") -> str:
    if pixels is None:
        return f'<div class="blank">{otherwise}</div>'
    image = Image.fromarray(pixels)
    image.thumbnail((SIDE, SIDE))
    image.save(file := io.BytesIO(), "JPEG", quality=85)
    content = base64.b64encode(file.getvalue()).decode()
    return f'<img alt="" loading="lazy" src="data:image/jpeg;base64,{content}">'


@contextmanager
def writing(path: Path) -> Iterator[Sheet]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with storage.new_file(path, partial=f".{path.name}{storage.PARTIAL}") as file:
        yield (sheet := Sheet(file))
        sheet.write("</section></html>\n")
