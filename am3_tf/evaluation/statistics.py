"""From the scores of single tasks to a figure with an interval."""

import dataclasses
import math

import numpy as np


def interval(values: np.ndarray, few: bool = True) -> float | None:
    """Half the width of the 95% interval of the mean: Student's for `few`, or else the normal."""
    if len(values) < 2:
        return None
    factor = 1.96
    if few:
        from scipy.special import stdtrit  # slow to import

        factor = stdtrit(len(values) - 1, 0.975)
    return float(factor * np.std(values, ddof=1) / math.sqrt(len(values)))


def class_accuracy(guesses: np.ndarray, labels: np.ndarray) -> float:
    """The mean over the classes among `labels`, in percent."""
    right, counts = np.bincount(labels, guesses == labels), np.bincount(labels)
    return float(100 * np.mean(right[counts > 0] / counts[counts > 0]))


def harmonic_mean(seen: float, unseen: float) -> float:
    return 2 * seen * unseen / (seen + unseen) if seen + unseen else 0.0


@dataclasses.dataclass(frozen=True)
class Scores:
    """A row for each task or, where tasks share their support and so are not independent, draw."""

    accuracies: np.ndarray  # [rows], in percent
    mixes: np.ndarray  # [rows, classes], λ
    classes: np.ndarray | None = None  # [rows, classes], their rows in the split
    over: str = "tasks"
    parts: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)  # more accuracies

    @property
    def accuracy(self) -> float:
        return float(self.accuracies.mean())

    @property
    def ci95(self) -> float | None:
        return interval(self.accuracies, few=self.over != "tasks")

    def summary(self) -> dict[str, float]:
        return {
            "accuracy": self.accuracy,
            **{name: float(values.mean()) for name, values in self.parts.items()},
            "lambda_mean": float(self.mixes.mean()),
            "lambda_variance": float(self.mixes.var()),
        }

    def class_mixes(self) -> dict[int, float]:
        """The mean λ of each class that was drawn, by its row in the split."""
        rows = np.unique(() if self.classes is None else self.classes)
        return {int(row): float(self.mixes[self.classes == row].mean()) for row in rows}


def calibration_error(confidences: np.ndarray, correct: np.ndarray, bins: int = 15) -> float:
    """Expected calibration error, in percent, over bins of equal width."""
    places = np.minimum((confidences * bins).astype(int), bins - 1)
    return float(100 * np.abs(np.bincount(places, confidences - correct)).sum() / len(correct))
