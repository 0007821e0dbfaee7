"""One self-contained page of photos and their predictions, written as they come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path

import numpy as np

from am3_tf.reporting import page
from am3_tf.reporting.page import SIDE
from am3_tf.serving.classifier import Prediction

TITLE = "Predictions"
STYLE = f"""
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
"""


def check(path: Path, overwrite: bool) -> None:
    page.check(path, TITLE, "html", overwrite)


class Sheet:
    def __init__(self, write: Callable[[str], object]) -> None:
        self.write, self.open = write, False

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
    return f'<div class="blank">{otherwise}</div>' if pixels is None else page.thumbnail(pixels)


@contextmanager
def writing(path: Path) -> Iterator[Sheet]:
    with page.writing(path, TITLE, STYLE) as write:
        yield Sheet(write)
        write("</section>")
