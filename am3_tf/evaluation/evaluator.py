"""Scores any method on a fixed list of tasks."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from am3_tf.console import progress
from am3_tf.data.pipeline import batches
from am3_tf.data.sampling import Episodes, InOrder
from am3_tf.evaluation.statistics import Scores
from am3_tf.methods.base import Method

# Pictures in one pass: memory stays flat however many queries a task has.
CHUNK = 25


class Evaluator:
    """Call it to score the method's present weights. Its graphs are traced once."""

    def __init__(self, method: Method, episodes: Episodes, tasks: int) -> None:
        self.episodes, self.tasks, self.embeds_once = episodes, tasks, method.embeds_once

        def traced(function: Any, **options: Any) -> Any:
            fixed = functools.partial(function, training=False, **options)
            return tf.function(fixed, autograph=False)

        self.embed = traced(method.embed)
        self.describe = traced(method.describe, seed=None)
        self.score = traced(method.score)

    def __call__(self) -> Scores:
        accuracies, mixes = [], []
        tasks = self.cached_tasks() if self.embeds_once else self.streamed_tasks()
        for task in tasks:
            description = self.describe(task["support"], task["support_labels"], task["semantics"])
            size = self.episodes.queries if self.embeds_once else CHUNK
            logits = [
                self.score(description, task["queries"][:, start : start + size])[0]
                for start in range(0, self.episodes.queries, size)
            ]
            correct = np.concatenate(logits).argmax(-1) == np.asarray(task["query_labels"])[0]
            accuracies.append(100 * correct.mean())
            mixes.append(description.mix.numpy()[0])
        return Scores(np.array(accuracies), np.array(mixes))

    def summary(self) -> dict[str, float]:
        return self().summary()

    def streamed_tasks(self) -> Iterator[dict[str, Any]]:
        with progress(self.episodes.split.name, self.tasks, "task", delay=1) as bar:
            for task in batches(self.episodes, range(self.tasks)):
                yield task | {name: self.embed(task[name]) for name in ("support", "queries")}
                bar.update()

    def cached_tasks(self) -> Iterator[dict[str, Any]]:
        """Embeds each picture that any task needs, once."""
        split = self.episodes.split
        needed = np.zeros(len(split), bool)
        for index in range(self.tasks):
            for at in self.episodes.draw(index).pictures.values():
                needed[at] = True
        positions, parts = np.flatnonzero(needed), []
        with progress(split.name, len(positions), "picture", delay=1) as bar:
            chunks = range(-(-len(positions) // CHUNK))
            for batch in batches(InOrder(split, positions, CHUNK), chunks):
                parts.append(self.embed(batch["images"]).numpy()[0])
                bar.update(min(CHUNK, len(positions) - bar.n))
        features = np.concatenate(parts)
        for index in range(self.tasks):
            pictures, arrays = self.episodes.draw(index)
            yield arrays | {k: features[positions.searchsorted(at)] for k, at in pictures.items()}
