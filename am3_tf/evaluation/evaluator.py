"""Scores any method on a fixed list of tasks."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from am3_tf.console import progress
from am3_tf.data.pipeline import batches
from am3_tf.data.sampling import Cached, Episodes, InOrder
from am3_tf.evaluation import rounds
from am3_tf.evaluation.protocol import Protocol, Rounds
from am3_tf.evaluation.refitting import Refitting
from am3_tf.evaluation.statistics import Scores
from am3_tf.methods.base import PICTURES, Description, Method
from am3_tf.records.reader import Split
from am3_tf.training.features import embed_split, embedder, traced

# One task's description in arrays, less its method's own parts; logits [Q, N]; query labels [Q]
Scored = tuple[Description, np.ndarray, np.ndarray]

TOGETHER = 10  # tasks in a call on cached features, which takes longer to make than to compute
PAIRS = 500  # of a query and a class, in a task of the usual size


class Evaluator:
    """Scores the method's present weights on `tasks` tasks. Its graphs are traced once."""

    def __init__(
        self, method: Method, tasks: int, strategy: tf.distribute.Strategy | None = None
    ) -> None:
        """`strategy` is the one in whose scope the method was made."""
        self.method, self.tasks = method, tasks
        self.embed = embedder(method)
        self.first_look = traced(
            lambda x, training: method.first_look(
                method.embed(x, training=training), training=training
            )
        )
        self.describe = traced(method.describe, seed=None)
        self.score = traced(method.score)
        self.refitting = Refitting(method, strategy or tf.distribute.get_strategy())
        # A frozen backbone's features, and which rows are filled, serve every later call.
        self.kept: dict[Split, tuple[np.ndarray, np.ndarray]] = {}

    def __call__(self, *protocols: Protocol) -> list[Scores]:
        """The scores under each protocol, all of one kind and one split."""
        if shared := [p for p in protocols if isinstance(p, Rounds)]:
            judge = rounds.Judge(self.describe, self.score, self.refitting, self.method.chunk)
            lookups = {
                split: self.lookup(split, at) for split, at in rounds.needed(shared[0]).items()
            }
            return [rounds.play(p, judge, lookups, self.tasks) for p in shared]
        results, episodic = [], [p for p in protocols if isinstance(p, Episodes)]
        for episodes, tasks in zip(episodic, self.scored(*episodic), strict=True):
            rows = [
                (100 * np.mean(logits.argmax(-1) == labels), description.mix[0])
                for description, logits, labels in tasks
            ]
            classes = [episodes.chosen(index)[0] for index in range(self.tasks)]
            accuracies, mixes = map(np.array, zip(*rows, strict=True))
            results.append(Scores(accuracies, mixes, np.array(classes)))
        return results

    def lookup(self, split: Split, positions: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """From any of `positions` to what `embed` makes of those pictures."""
        if self.method.embeds_once:
            features = self.features(split, np.isin(np.arange(len(split)), positions))
            return functools.partial(features.take, axis=0)

        def read(at: np.ndarray) -> np.ndarray:
            (batch,) = batches(InOrder(split, at, len(at)), [0])
            return np.asarray(self.embed(batch["images"])[0])

        return read

    def scored(self, *protocols: Episodes, tasks: int = 0) -> list[Iterator[Scored]]:
        indices = range(tasks or self.tasks)
        if not self.method.embeds_once:
            return [self.run(self.streamed(p, indices), self.method.chunk) for p in protocols]
        # Each picture that any task needs is embedded once.
        split = protocols[0].split
        needed = np.zeros(len(split), bool)
        for draw in (episodes.draw(index) for episodes in protocols for index in indices):
            for at in draw.pictures.values():
                needed[at] = True
        features = self.features(split, needed)
        return [
            itertools.islice(self.run(grouped(p, features, indices), p.queries), len(indices))
            for p in protocols
        ]

    def features(self, split: Split, needed: np.ndarray) -> np.ndarray:
        features, filled = self.kept.get(split, (np.zeros(0), np.zeros_like(needed)))
        if (missing := np.flatnonzero(needed & ~filled)).size:
            earlier, features = features, embed_split(self.embed, split, missing, self.method.chunk)
            if filled.any():
                features[filled] = earlier[filled]
        if self.method.config.frozen:
            self.kept[split] = features, filled | needed
        return features

    def run(self, groups: Iterator[dict[str, Any]], chunk: int) -> Iterator[Scored]:
        for tasks in groups:
            described = self.describe(tasks["support"], tasks["support_labels"], tasks["semantics"])
            labels = np.asarray(tasks["query_labels"])
            parts = [
                self.score(described, tasks["queries"][:, start : start + chunk])
                for start in range(0, labels.shape[1], chunk)
            ]
            arrays = [np.asarray(field) for field in described[:4]]
            for i, logits in enumerate(np.concatenate(parts, axis=1)):
                yield Description(*(array[i : i + 1] for array in arrays)), logits, labels[i]

    def streamed(self, episodes: Episodes, indices: range) -> Iterator[dict[str, Any]]:
        split, looks = episodes.split, None
        supports = [episodes.draw(index).pictures["support"] for index in indices]
        if episodes.shots and self.method.looks_first:
            looks = embed_split(self.first_look, split, np.unique(supports), self.method.chunk)
        with progress(split.name, len(indices), "task", delay=1) as bar:
            for task, at in zip(batches(episodes, indices), supports, strict=True):
                support, queries = (self.embed(task[name]) for name in PICTURES)
                pair = support if looks is None else (support, looks[at])
                yield task | {"support": pair, "queries": queries}
                bar.update()


def grouped(episodes: Episodes, features: np.ndarray, indices: range) -> Iterator[dict[str, Any]]:
    """Several tasks at a time. The first ones fill up the last group, so that one graph serves."""
    fitting = max(1, TOGETHER * PAIRS // (episodes.ways * episodes.queries))
    size = min(fitting, TOGETHER, len(indices))
    draw = Cached(episodes, features).draw
    for group in np.resize(indices, (-(-len(indices) // size), size)).tolist():
        tasks = [draw(index).arrays for index in group]
        yield {name: np.concatenate([task[name] for task in tasks]) for name in tasks[0]}
