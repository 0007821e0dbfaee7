"""python -m experiments.default_head.score --split=val"""

import dataclasses
import itertools
import string
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from am3_tf import command
from am3_tf.config import flags
from am3_tf.config.settings import Settings, setting
from am3_tf.data.sampling import Episodes
from am3_tf.evaluation.statistics import Scores, calibration_error
from am3_tf.records.reader import Split
from am3_tf.serving.classifier import Classifier


@dataclasses.dataclass(frozen=True, kw_only=True)
class ScoreConfig(Settings):
    """Scores what `predict` would answer, with true, absent and meaningless names."""

    data_dir: Path = setting("Prepared data.", Path("data/default_head"))
    run_dir: Path | None = setting("Default: the packaged head.", None)
    split: str = setting("The classes to score.", "test", choices=("val", "test"))
    tasks: int = setting("Tasks of 100 queries for each figure.", 1000, least=2)


class Bench:
    """Embeds the split once, and answers its tasks as a classifier does."""

    def __init__(self, classifier: Classifier, split: Split, tasks: int) -> None:
        import tensorflow as tf

        from am3_tf.training.features import embed_split, traced

        self.split, self.tasks, model = split, tasks, classifier.model
        method, everything = model.method, np.arange(len(split))
        self.features = embed_split(traced(method.embed), split, everything, method.chunk)

        def answer(*task: tf.Tensor) -> tf.Tensor:
            classes = method.describe(*(x[None] for x in task[:-1]), training=False, seed=None)
            return model.probabilities(classes, task[-1], none_of_these=True)

        self.answer = tf.function(answer, autograph=False)

    def run(
        self, vectors: np.ndarray, ways: int, counts: Sequence[int], outsiders: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities [tasks, Q, ways + 1] and labels. The classes take `counts` by turns."""
        shots = max(1, *counts)
        episodes = Episodes(self.split, ways=ways + outsiders, shots=shots, queries=100, seed=0)
        used = np.flatnonzero(np.arange(shots) < np.resize(counts, (ways, 1)))
        results = []
        for pictures, arrays in map(episodes.task, range(self.tasks)):
            rows = self.split.labels(pictures["support"][::shots][:ways])
            support = self.features[pictures["support"][used]], arrays["support_labels"][used]
            chances = self.answer(*support, vectors[rows], self.features[pictures["queries"]])
            results.append((chances.numpy(), np.minimum(arrays["query_labels"], ways)))
        probabilities, labels = map(np.array, zip(*results, strict=True))
        return probabilities, labels


def namings(true: list[str]) -> Iterator[tuple[str, list[str]]]:
    random = np.random.default_rng(0)
    yield "true names", true
    yield "class_01", [f"class_{i:02}" for i in range(len(true))]
    yield "SKU-4471", [f"SKU-{n}" for n in random.permutation(9999)[: len(true)]]
    yield "random letters", ["".join(random.choice([*string.ascii_lowercase], 6)) for _ in true]
    yield "other classes' names", [true[i] for i in random.permutation(len(true))]


def interval(values: np.ndarray) -> str:
    scores = Scores(100 * values.mean(1), np.zeros(0))
    return f"{scores.accuracy:.2f} ± {scores.ci95:.2f}"


def closed(probabilities: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, float]:
    """Which answers are right without "none of these", and their calibration error."""
    within = probabilities[..., :-1] / probabilities[..., :-1].sum(-1, keepdims=True)
    right = (within.argmax(-1) == labels).astype(float)
    return right, calibration_error(within.max(-1).ravel(), right.ravel())


def main(argv: Sequence[str]) -> None:
    config = flags.parse(ScoreConfig, argv)
    split, classifier = Split(config.data_dir, config.split), Classifier(run_dir=config.run_dir)
    bench, tables = Bench(classifier, split, config.tasks), {}
    for kind, names in namings([c.id for c in split.classes]):
        vectors = classifier.namer.vectors(dict.fromkeys(names, ""))
        tables[kind] = np.stack([vectors[name] for name in names])
    true = tables["true names"]

    for ways, shots in itertools.product((5, 20), (1, 5, 10)):
        alone, error = closed(*bench.run(0 * true, ways, [shots]))
        print(f"{ways}-way {shots}-shot, pictures alone: {interval(alone)}, ECE {error:.1f}")
        for kind, table in tables.items():
            if shots == 1 or table is true:
                right, error = closed(*bench.run(table, ways, [shots]))
                print(
                    f"  {kind}: {interval(right)}, gain {interval(right - alone)}, ECE {error:.1f}"
                )
    for counts in ([1, 3, 7], [0, 1, 3], [0]):
        probabilities, labels = bench.run(true, 6, counts)
        right, error = closed(probabilities, labels)
        each = [f"{100 * right[labels % len(counts) == i].mean():.1f}" for i in range(len(counts))]
        print(f"6-way, {counts} photos: {interval(right)}, by count {each}, ECE {error:.1f}")
    for shots in (1, 5):
        probabilities, labels = bench.run(true, 6, [shots], outsiders=2)
        refused = 100 * (probabilities.argmax(-1) == 6)
        shares = refused[labels == 6].mean(), refused[labels < 6].mean()
        print(
            "6-way {}-shot, none of these: {:.1f}% of outsiders, {:.1f}% of others".format(
                shots, *shares
            )
        )


if __name__ == "__main__":
    command.run(main)
