"""Predictions as lines of a table, of JSON or of CSV."""

import csv
import dataclasses
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from am3_tf.console import printable
from am3_tf.serving.classifier import Prediction


def class_table(counts: dict[str, int], lambdas: dict[str, float]) -> str:
    width = max(len(printable(name)) for name in ["class", *counts])
    rows = (f"{printable(c):{width}}  {n:6}  {lambdas[c]:.2f}" for c, n in counts.items())
    return "\n".join([f"{'class':{width}}  photos  λ", *rows])


@dataclasses.dataclass
class Lines:
    """Gives a header, which may be empty, and then a line for each photo."""

    photos: Sequence[Path]
    answers: Sequence[str]
    lambdas: dict[str, float]  # "none of these" has none
    top_k: int

    def header(self) -> str:
        return ""

    def line(self, photo: Path, prediction: Prediction) -> str:
        raise NotImplementedError


class Table(Lines):
    def header(self) -> str:
        columns = (["image", *map(str, self.photos)], ["label", *self.answers])
        self.widths = [min(60, max(len(printable(cell)) for cell in cells)) for cells in columns]
        return self.row("image", "label", "probability", "then" if self.top_k > 1 else "")

    def line(self, photo: Path, prediction: Prediction) -> str:
        rest = ", ".join(f"{name} {p:.1%}" for name, p in prediction.top(self.top_k)[1:])
        return self.row(str(photo), prediction.label, f"{prediction.probability:.1%}", rest)

    def row(self, *cells: str) -> str:
        image, label, probability, rest = map(printable, cells)
        left, middle = self.widths
        return f"{image:{left}}  {label:{middle}}  {probability:>11}  {rest}".rstrip()


class JsonLines(Lines):
    def line(self, photo: Path, prediction: Prediction) -> str:
        top = [
            {"label": name, "probability": p, "lambda": self.lambdas.get(name)}
            for name, p in prediction.top(self.top_k)
        ]
        return json.dumps({"image": str(photo), **top[0], "top": top})


class Csv(Lines):
    def header(self) -> str:
        ranks = range(2, min(self.top_k, len(self.answers)) + 1)
        rest = [f"{title}_{rank}" for rank in ranks for title in ("label", "probability")]
        return self.row(["image", "label", "probability", "lambda", *rest])

    def line(self, photo: Path, prediction: Prediction) -> str:
        first, *rest = ([as_text(name), f"{p:.6f}"] for name, p in prediction.top(self.top_k))
        mix = self.lambdas.get(prediction.label)
        cells = [as_text(str(photo)), *first, "" if mix is None else f"{mix:.4f}"]
        return self.row([*cells, *(cell for pair in rest for cell in pair)])

    def row(self, cells: Iterable[str]) -> str:
        # All quoted, or a spreadsheet that splits at semicolons could start a cell mid-name.
        csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL).writerow(cells)
        return text.getvalue().removesuffix("\r\n")


def as_text(cell: str) -> str:
    """Keeps a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
