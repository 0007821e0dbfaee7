"""The outer loop: objectives, validation, checkpoints and progress. It knows no method."""

import dataclasses
import functools
import math
import time
from collections.abc import Callable, Iterator, Mapping

import numpy as np
import tensorflow as tf

from am3_tf.console import note, progress
from am3_tf.data.pipeline import Batch, batches
from am3_tf.data.sampling import Cached
from am3_tf.errors import UserError
from am3_tf.methods.base import Method
from am3_tf.records.reader import Split
from am3_tf.training import checkpoints, features
from am3_tf.training.run import Run
from am3_tf.training.step import Update
from am3_tf.training.summaries import Summaries

KEPT = 2  # checkpoints

Validate = Callable[[], Mapping[str, float]]  # gives at least "accuracy"


@dataclasses.dataclass
class Throughput:
    """Pictures drawn a second, input included. Calls that trace a graph are left out."""

    pictures: int = 0
    seconds: float = 0.0

    def rate(self) -> float | None:
        return self.pictures / self.seconds if self.pictures else None


class Feed:
    """An objective's update, and its batches from step `start` on.

    `cache` gives the features, when an objective with `fit` takes its first batch.
    """

    def __init__(self, update: Update, start: int, cache: Callable[[], np.ndarray]) -> None:
        self.update, self.objective = update, update.objective
        steps = [step for step in self.objective.steps if step >= start]
        self.due = set(steps)
        self.batches = self.read(steps, cache)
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

    def read(self, steps: list[int], cache: Callable[[], np.ndarray]) -> Iterator[Batch]:
        sampler = self.objective.feed
        if self.objective.fit:
            sampler = Cached(sampler, cache())
            self.objective.fit(sampler.features)
        yield from batches(sampler, steps)


class Trainer:
    def __init__(
        self,
        run: Run,
        method: Method,
        split: Split,
        strategy: tf.distribute.Strategy,
        validate: Validate | None,
    ) -> None:
        """Takes up the newest checkpoint. `method` must have been made in the strategy's scope."""
        self.run, self.config, self.validate = run, run.config, validate
        with strategy.scope():
            self.updates = [Update(objective, strategy) for objective in method.objectives(split)]
        self.weights = method.named_weights()
        self.state = self.weights | {k: v for update in self.updates for k, v in update.state()}
        self.features = functools.cache(lambda: features.cached(run, method, split))
        self.step = 0
        if saved := run.checkpoints():
            self.step = int(checkpoints.restore(saved[-1], self.state)["step"])
        self.chosen = checkpoints.restore(run.chosen, {}) if run.chosen.exists() else {}
        self.throughput = Throughput()

    def borrow(self, lender: Run) -> None:
        """Takes the lender's backbone in place of pretraining."""
        backbone = {k: v for k, v in self.weights.items() if k.startswith("backbone/")}
        checkpoints.restore(lender.checkpoints()[-1], backbone)
        if lender.cache.exists() and lender.config.view_sizes == self.config.view_sizes:
            features.save(self.run, features.load(lender))
        self.step = self.config.pretrain_steps
        self.save()

    def train(self) -> None:
        try:
            if self.step < self.config.steps:
                self.loop()
        except FloatingPointError:
            raise UserError(
                f"The loss or the weights stopped being finite at step {self.step + 1}; "
                "start a new run with a lower --learning_rate."
            ) from None

    def loop(self) -> None:
        config, start = self.config, self.step
        feeds = [Feed(update, start, self.features) for update in self.updates]
        summaries = Summaries(self.run.folder / "tensorboard")
        saved_at = time.monotonic()
        note("The first step builds the graph, so it takes longer than the rest.")
        with progress("train", config.steps, "step", start) as bar:
            while self.step < config.steps:
                active = [feed for feed in feeds if self.step in feed.due]
                for feed in active:
                    self.advance(feed, summaries)
                self.step += 1
                bar.update()

                regular = config.eval_every and self.step % config.eval_every == 0
                choosing = self.step == config.steps or (
                    regular and self.step > config.pretrain_steps
                )
                due = time.monotonic() - saved_at >= config.checkpoint_seconds
                if choosing:
                    self.choose(summaries)
                if choosing or self.step % config.log_every == 0:
                    means, name = summaries.write(self.step), active[-1].objective.name
                    shown = {k: v for k in ("loss", "accuracy") if (v := means.get(f"{name}/{k}"))}
                    bar.set_postfix(shown, refresh=False)
                # After the choice, so that a resumed run never skips one.
                if choosing or due or self.step == config.pretrain_steps:
                    self.save()
                    saved_at = time.monotonic()

    def advance(self, feed: Feed, summaries: Summaries) -> None:
        began = time.perf_counter()
        batch = next(feed.batches)
        rate = (feed.objective.rate or self.config.rate)(self.step)
        metrics = feed.update(batch, (self.config.seed, self.step), rate)
        seconds = time.perf_counter() - began
        summaries.add(feed.objective.name, metrics)
        summaries.add("train", {"learning_rate": rate})
        if feed.pictures and feed.traced:
            self.throughput.pictures += feed.pictures
            self.throughput.seconds += seconds
            summaries.add("train", {"images_per_second": feed.pictures / seconds})
        elif feed.pictures and "support" in batch:
            summaries.show_episode(self.step, batch)
        feed.traced = True

    def choose(self, summaries: Summaries) -> None:
        """Keeps the present weights if no earlier ones did as well on validation."""
        facts: dict[str, float] = {"step": self.step}
        if self.validate:
            scores = self.validate()
            summaries.add("validation", scores)
            note(f"step {self.step}: validation accuracy {scores['accuracy']:.2f}%")
            if scores["accuracy"] <= self.chosen.get("accuracy", -math.inf):
                return
            facts["accuracy"] = scores["accuracy"]
        checkpoints.save(self.run.chosen, self.weights, **facts)
        self.chosen = facts

    def save(self) -> None:
        checkpoints.save(self.run.checkpoint(self.step), self.state, step=self.step)
        for old in self.run.checkpoints()[:-KEPT]:
            old.unlink()
