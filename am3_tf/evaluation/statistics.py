"""From the scores of single tasks to a figure with an interval."""

import dataclasses
import math

import numpy as np


@dataclasses.dataclass(frozen=True)
class Scores:
    accuracies: np.ndarray  # [tasks], in percent
    mixes: np.ndarray  # [tasks, ways], λ

    @property
    def accuracy(self) -> float:
        return float(self.accuracies.mean())

    @property
    def ci95(self) -> float | None:
        """Half the width of the normal 95% interval over tasks. One task gives none."""
        tasks = len(self.accuracies)
        return float(1.96 * self.accuracies.std(ddof=1) / math.sqrt(tasks)) if tasks > 1 else None

    def summary(self) -> dict[str, float]:
        return {
            "accuracy": self.accuracy,
            "lambda_mean": float(self.mixes.mean()),
            "lambda_variance": float(self.mixes.var()),
        }


def calibration_error(confidences: np.ndarray, correct: np.ndarray, bins: int = 15) -> float:
    """Expected calibration error, in percent, over bins of equal width."""
    places = np.minimum((confidences * bins).astype(int), bins - 1)
    return float(100 * np.abs(np.bincount(places, confidences - correct)).sum() / len(correct))
