"""The outer loop: objectives, validation, checkpoints and progress. It knows no method."""

import dataclasses
import functools
import itertools
import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing

import tensorflow as tf

from am3_tf.config.cluster import Cluster
from am3_tf.config.train import GPU_STEPS
from am3_tf.console import note, progress
from am3_tf.errors import UserError
from am3_tf.kernels import hardware
from am3_tf.methods.base import Method
from am3_tf.records.reader import Split
from am3_tf.training import checkpoints, features, signals
from am3_tf.training.feed import Feed
from am3_tf.training.loss_scale import LossScale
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


class Trainer:
    def __init__(
        self,
        run: Run,
        method: Method,
        split: Split,
        strategy: tf.distribute.Strategy,
        validate: Validate | None,
        cluster: Cluster,
    ) -> None:
        """Takes up the newest checkpoint. `method` must have been made in the strategy's scope."""
        self.run, self.config, self.validate = run, run.config, validate
        self.cluster = cluster  # of which only the chief writes
        self.steps_per_call = self.config.steps_per_call or (GPU_STEPS if hardware.gpus() else 1)
        with strategy.scope():
            scale = LossScale() if method.compute.policy == "mixed_float16" else None
            self.updates = [Update(o, strategy, scale) for o in method.objectives(split)]
        self.weights = method.named_weights()
        self.state = self.weights | {k: v for update in self.updates for k, v in update.state()}
        if scale:
            self.state[checkpoints.LOSS_SCALE] = scale.scale
        self.features = functools.cache(lambda: features.cached(run, method, split, cluster.chief))
        self.step = checkpoints.resume(run, self.state, tidy=cluster.chief)
        self.chosen = checkpoints.restore(run.chosen, {}) if run.chosen.exists() else {}
        self.throughput = Throughput()

    def borrow(self, lender: Run) -> None:
        """Takes the lender's backbone in place of pretraining."""
        backbone = {k: v for k, v in self.weights.items() if k.startswith("backbone/")}
        checkpoints.restore(lender.checkpoints()[-1], backbone)
        same = lender.cache.exists() and lender.config.view_sizes == self.config.view_sizes
        if same and self.cluster.chief:
            features.save(self.run, features.load(lender))
        self.step = self.config.pretrain_steps
        self.save()

    def train(self) -> None:
        try:
            if self.step < self.config.steps:
                with signals.deferred() as stopping:
                    self.loop(stopping)
            elif not self.chosen:  # it was deleted, being damaged
                self.choose(Summaries(None))
        except FloatingPointError:
            raise UserError(
                f"The loss or the weights stopped being finite at step {self.step + 1}; "
                "start a new run with a lower --learning_rate."
            ) from None

    def loop(self, stopping: Sequence[int]) -> None:
        config, start = self.config, self.step
        feeds = [Feed(update, start, self.features, self.cluster) for update in self.updates]
        summaries = Summaries(self.run.folder / "tensorboard" if self.cluster.chief else None)
        saved_at = time.monotonic()
        note("The first step builds the graph, so it takes longer than the rest.")
        with progress("train", config.steps, "step", start) as bar, closing(summaries):
            while self.step < config.steps:
                summaries.profile(self.step in range(*config.profile or [0]))
                span = self.span()
                due = [(feed, step) for step in span for feed in feeds if step in feed.due]
                for feed, turns in itertools.groupby(due, lambda turn: turn[0]):
                    self.advance(feed, [step for _, step in turns], summaries)
                self.step = span.stop
                bar.update(len(span))

                regular = config.eval_every and self.step % config.eval_every == 0
                choosing = self.step == config.steps or (
                    regular and self.step > config.pretrain_steps
                )
                late = time.monotonic() - saved_at >= config.checkpoint_seconds
                if choosing:
                    self.choose(summaries)
                if choosing or self.step % config.log_every == 0:
                    means, name = summaries.write(self.step), due[-1][0].objective.name
                    shown = {k: v for k in ("loss", "accuracy") if (v := means.get(f"{name}/{k}"))}
                    bar.set_postfix(shown, refresh=False)
                # After the choice, so that a resumed run never skips one.
                stop = bool(stopping)
                if stop or choosing or late or self.step == config.pretrain_steps:
                    self.save()
                    saved_at = time.monotonic()
                    if stop:
                        return

    def span(self) -> range:
        """The next steps, up to the first after which anything else is to happen."""
        config, step = self.config, self.step
        periods = filter(None, (self.steps_per_call, config.log_every, config.eval_every))
        ends = [(step // period + 1) * period for period in periods]
        ends += [
            end for end in (config.pretrain_steps, config.steps, *config.profile) if end > step
        ]
        return range(step, min(ends))

    def advance(self, feed: Feed, steps: Sequence[int], summaries: Summaries) -> None:
        began = time.perf_counter()
        with tf.profiler.experimental.Trace("train", step_num=steps[0], _r=1):
            batches = [next(feed.batches) for _ in steps]
            seeds = [(self.config.seed, step) for step in steps]
            rates = [(feed.objective.rate or self.config.rate)(step) for step in steps]
            if self.steps_per_call > 1:
                results = feed.update.several(batches, seeds, rates)
            else:
                results = [feed.update(batches[0], seeds[0], rates[0])]
        seconds, pictures = time.perf_counter() - began, feed.pictures * len(steps)
        for metrics, rate in zip(results, rates, strict=True):
            summaries.add(feed.objective.name, metrics)
            summaries.add("train", {"learning_rate": rate})
        if pictures and feed.traced:
            self.throughput.pictures += pictures
            self.throughput.seconds += seconds
            summaries.add("train", {"images_per_second": pictures / seconds})
        elif pictures and "support" in batches[0]:
            summaries.show_episode(steps[0], batches[0])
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
        if self.cluster.chief:
            checkpoints.save(self.run.chosen, self.weights, **facts)
        self.chosen = facts

    def save(self) -> None:
        if not self.cluster.chief:
            return
        checkpoints.save(self.run.checkpoint(self.step), self.state, step=self.step)
        for old in self.run.checkpoints()[:-KEPT]:
            old.unlink()
