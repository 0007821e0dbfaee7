"""An objective's batches, and its update on them."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from am3_tf.config.cluster import Cluster
from am3_tf.data.pipeline import Batch, batches
from am3_tf.data.sampling import Cached
from am3_tf.errors import UserError
from am3_tf.training.step import Update


class Feed:
    """From step `start` on. `cache` gives the features, when an objective with `fit` first runs."""

    def __init__(
        self, update: Update, start: int, cache: Callable[[], np.ndarray], cluster: Cluster
    ) -> None:
        self.update, self.objective = update, update.objective
        steps = [step for step in self.objective.steps if step >= start]
        self.due = set(steps)
        self.batches = self.read(steps, cache, cluster)
        self.pictures = 0
        self.traced = False
        if not self.objective.fit:
            sizes = [at.size for at in self.objective.feed.draw(0).pictures.values()]
            if min(sizes) < update.strategy.num_replicas_in_sync:
                raise UserError(
                    f"A pass of {min(sizes)} pictures leaves some replicas with none; "
                    f"use --replicas={min(sizes)} or fewer."
                )
            self.pictures = sum(sizes)

    def read(
        self, steps: Sequence[int], cache: Callable[[], np.ndarray], cluster: Cluster
    ) -> Iterator[Batch]:
        sampler = self.objective.feed
        if self.objective.fit:
            sampler = Cached(sampler, cache())
            self.objective.fit(sampler.features)
        yield from batches(sampler, steps, cluster.share)
