"""The tables of a comparison, as plain text in cells."""

import csv
import dataclasses
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from am3_tf.evaluation.statistics import interval
from am3_tf.reporting.comparison import Cell, Comparison, Row, Subject

PUBLISHED = Path(__file__).with_name("published.csv")
PUBLISHED_WAYS = {"episodic": 5, "generalized": 200}
DATASETS = {"mini_imagenet": "miniImageNet", "tiered_imagenet": "tieredImageNet", "cub": "CUB-200"}
DATASETS |= {"cifar_fs": "CIFAR-FS", "fc100": "FC100", "demo": "Synthetic demo"}


@dataclasses.dataclass(frozen=True)
class Table:
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]
    published: list[list[str]] = dataclasses.field(default_factory=list)  # other people's rows


def heading(subject: Subject) -> str:
    title = f"{DATASETS.get(subject.dataset, subject.dataset)} {subject.split}, {subject.ways}-way"
    frozen = f", on frozen features of {subject.features}" if subject.features else ""
    return f"{title}, {subject.protocol} protocol{frozen}"


def over_runs(values: np.ndarray, digits: int = 2) -> str:
    half = interval(values)
    return f"{values.mean():.{digits}f}" + ("" if half is None else f" ± {half:.{digits}f}")


def accuracy(cell: Cell) -> str:
    half = cell.over_tasks(cell.accuracies())
    return over_runs(cell.figures()) + ("" if half is None else f" ({half:.2f})")


def runs(row: Row) -> str:
    counts = [str(len(row[shots].entries)) for shots in sorted(row)]
    return counts[0] if len(set(counts)) == 1 else " / ".join(counts)


def tables(comparison: Comparison, reference: str) -> Iterator[Table]:
    """`reference` is the method that paired differences are taken from."""
    subject, rows, shots = comparison.subject, comparison.rows, comparison.shots

    def table(title: str, note: str, text: Callable[[Cell], str]) -> Table:
        cells = {
            label: [text(row[k]) if k in row else "" for k in shots] for label, row in rows.items()
        }
        body = [[label, runs(rows[label]), *own] for label, own in cells.items() if any(own)]
        return Table(title, note, ["Method", "Runs", *(f"{k}-shot" for k in shots)], body)

    unit = "tasks" if subject.protocol == "episodic" else "support sets"
    intervals = f"Percent, ± the 95% interval over runs. The one over {unit} is in brackets."
    if subject.protocol == "generalized":
        yield table("Harmonic mean", intervals, accuracy)
        yield table(
            "Seen / unseen",
            "Class-averaged accuracy, with every class competing.",
            lambda cell: f"{cell.figures('seen').mean():.1f} / {cell.figures('unseen').mean():.1f}",
        )
        last = table(
            "Unseen classes alone",
            "Class-averaged accuracy where only they compete, ± the 95% interval over runs.",
            lambda cell: over_runs(cell.figures("unseen_alone")),
        )
    else:
        last = table("Accuracy", intervals, accuracy)
    yield dataclasses.replace(last, published=published(subject, shots))

    methods = {
        label: next(iter(row.values())).entries[0].run.config.method for label, row in rows.items()
    }
    base = next((label for label in rows if methods[label] == reference), next(iter(rows)))
    paired = table(
        f"Paired difference from {base}",
        f"Points, ± the 95% interval over the same {unit}, after averaging the runs.",
        lambda cell: difference(cell, rows[base].get(cell.entries[0].result.trial.shots)),
    )
    mixes = table(
        "λ, the pictures' share",
        "Its mean ± the 95% interval over runs. The variance of λ itself is in brackets.",
        mix,
    )
    yield from (t for t in (paired, mixes) if t.rows and (t is paired or unit == "tasks"))


def difference(cell: Cell, base: Cell | None) -> str:
    if base is None or base is cell or not cell.pairs_with(base):
        return ""
    gaps = cell.accuracies() - base.accuracies()
    half = cell.over_tasks(gaps)
    return f"{gaps.mean():+.2f}" + ("" if half is None else f" ± {half:.2f}")


def mix(cell: Cell) -> str:
    if not cell.entries[0].adapts:
        return ""
    return (
        f"{over_runs(cell.figures('lambda_mean'))} ({cell.figures('lambda_variance').mean():.1e})"
    )


def published(subject: Subject, shots: list[int]) -> list[list[str]]:
    if subject.split != "test" or subject.ways != PUBLISHED_WAYS.get(subject.protocol):
        return []
    figures: dict[str, dict[int, str]] = {}
    for row in csv.DictReader(PUBLISHED.read_text("utf-8").splitlines()):
        ours = (row["dataset"], row["protocol"]) == (subject.dataset, subject.protocol)
        if ours and int(row["shots"]) in shots:
            label = f"Published: {row['method']} ({row['source']})"
            figures.setdefault(label, {})[int(row["shots"])] = row["accuracy"]
    return [[label, "", *(own.get(k, "") for k in shots)] for label, own in figures.items()]
