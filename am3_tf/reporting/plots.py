"""Accuracy and λ against shots."""

import io
from collections.abc import Iterator
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure

from am3_tf.evaluation.statistics import interval
from am3_tf.reporting.comparison import Comparison, Row

MARKERS = "osD^vP"
STYLE: Any = {
    "text.parse_math": False,
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


class Plot(NamedTuple):
    name: str
    title: str
    files: dict[str, bytes]  # by suffix


def plots(comparison: Comparison) -> Iterator[Plot]:
    generalized = comparison.subject.protocol == "generalized"
    measure = "Harmonic mean" if generalized else "Accuracy"
    whole = {
        label: row
        for label, row in comparison.rows.items()
        if not next(iter(row.values())).entries[0].ablated
    }
    yield from plot("accuracy", f"{measure} against shots", whole, {"accuracy": f"{measure}, %"})
    if comparison.subject.protocol == "episodic":
        adaptive = {
            label: {shots: cell for shots, cell in row.items() if cell.entries[0].adapts}
            for label, row in whole.items()
        }
        panels = {"lambda_mean": "Mean of λ", "lambda_variance": "Variance of λ"}
        yield from plot("lambda", "λ against shots", adaptive, panels)


def plot(name: str, title: str, rows: dict[str, Row], panels: dict[str, str]) -> Iterator[Plot]:
    """A panel for each figure, with 95% intervals over runs. Nothing, if no row makes a line."""
    rows = {label: dict(sorted(row.items())) for label, row in rows.items() if row}
    if not any(len(row) > 1 for row in rows.values()):
        return
    with matplotlib.rc_context(STYLE):
        figure = Figure((9, 4.5 if len(panels) == 1 else 3.2), layout="constrained")
        for axes, (key, words) in zip(
            figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
        ):
            for i, (label, row) in enumerate(rows.items()):
                values = [cell.figures(key) for cell in row.values()]
                means, errors = [v.mean() for v in values], [interval(v) or 0 for v in values]
                marker = MARKERS[i % len(MARKERS)]
                axes.errorbar([*row], means, errors, marker=marker, ms=4, capsize=2, label=label)
            axes.set(
                xlabel="Shots",
                ylabel=words,
                xticks=sorted({k for row in rows.values() for k in row}),
            )
            axes.grid(alpha=0.25)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", frameon=False)
        files = {}
        for suffix in ("png", "pdf"):
            figure.savefig(file := io.BytesIO(), format=suffix, dpi=150)
            files[suffix] = file.getvalue()
    yield Plot(name, title, files)
