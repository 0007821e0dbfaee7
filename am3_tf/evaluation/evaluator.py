"""Scores any method on a fixed list of tasks."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from am3_tf.console import progress
from am3_tf.data.pipeline import batches
from am3_tf.data.sampling import Cached, Episodes
from am3_tf.evaluation.statistics import Scores
from am3_tf.methods.base import Method
from am3_tf.training.features import embed_split, traced


class Evaluator:
    """Scores the method's present weights on `tasks` tasks. Its graphs are traced once."""

    def __init__(self, method: Method, tasks: int) -> None:
        self.method, self.tasks = method, tasks
        self.embed = traced(method.embed)
        self.describe = traced(method.describe, seed=None)
        self.score = traced(method.score)

    def __call__(self, *protocols: Episodes) -> list[Scores]:
        """The scores under each protocol, all of one split."""
        if not self.method.embeds_once:
            return [self.scores(self.streamed(p), self.method.chunk) for p in protocols]
        # Each picture that any task needs is embedded once.
        split, indices = protocols[0].split, range(self.tasks)
        needed = np.zeros(len(split), bool)
        for draw in (episodes.draw(index) for episodes in protocols for index in indices):
            for at in draw.pictures.values():
                needed[at] = True
        features = embed_split(self.embed, split, np.flatnonzero(needed), self.method.chunk)
        return [
            self.scores((Cached(p, features).draw(i).arrays for i in indices), p.queries)
            for p in protocols
        ]

    def scores(self, tasks: Iterator[dict[str, Any]], chunk: int) -> Scores:
        accuracies, mixes = [], []
        for task in tasks:
            description = self.describe(task["support"], task["support_labels"], task["semantics"])
            labels = np.asarray(task["query_labels"])[0]
            logits = [
                self.score(description, task["queries"][:, start : start + chunk])[0]
                for start in range(0, len(labels), chunk)
            ]
            accuracies.append(100 * np.mean(np.concatenate(logits).argmax(-1) == labels))
            mixes.append(description.mix.numpy()[0])
        return Scores(np.array(accuracies), np.array(mixes))

    def streamed(self, episodes: Episodes) -> Iterator[dict[str, Any]]:
        with progress(episodes.split.name, self.tasks, "task", delay=1) as bar:
            for task in batches(episodes, range(self.tasks)):
                yield task | {name: self.embed(task[name]) for name in ("support", "queries")}
                bar.update()
