"""What the alignment baselines share, and their three ways to classify."""

import abc
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import keras
import numpy as np
from keras import ops

from am3_tf.data.sampling import Episodes, Pairs, Sampler
from am3_tf.kernels.portable import Tensor
from am3_tf.layers.metric import class_means, distances, unit
from am3_tf.layers.semantic import mixed
from am3_tf.layers.softmax import fit_softmax, spread
from am3_tf.methods.base import PICTURES, Description, Metrics, Objective, classification, has_name
from am3_tf.methods.frozen import Fit, Frozen
from am3_tf.records.reader import Split


class Labelled(NamedTuple):
    """What a baseline's own losses take."""

    x: Tensor  # [B, D] features
    labels: Tensor  # [B] rows of `table`
    table: Tensor  # [C, E] class vectors

    @property
    def a(self) -> Tensor:
        return ops.take(self.table, self.labels, axis=0)


Loss = Callable[[Labelled, Tensor], Metrics]


class Stage(NamedTuple):
    name: str
    loss: Loss
    variables: Sequence[keras.Variable]
    optimizer: keras.Optimizer
    steps: range
    rate: float | None = None  # in place of --learning_rate
    shapes_prototypes: bool = True


def ranking_loss(scores: Tensor, labels: Tensor, margin: float) -> Metrics:
    """The hinge, summed over the wrong classes. Takes scores [B, C]."""
    right = ops.one_hot(labels, scores.shape[-1])
    gaps = margin - ops.sum(right * scores, axis=-1, keepdims=True) + scores
    loss = ops.mean(ops.sum((1 - right) * ops.relu(gaps), axis=-1))
    return {"loss": loss, "accuracy": classification(scores, labels)["accuracy"]}


class Alignment(Frozen):
    """Maps features x and class vectors a into one space. Both come with length 1."""

    def build(self, input_shape: None = None) -> None:
        super().build()
        shape = (self.semantics_width,)
        self.text_centre = self.add_weight(shape, "zeros", trainable=False, name="text_centre")

    def dense(self, name: str, inputs: int, outputs: int, **options: object) -> keras.Layer:
        layer = keras.layers.Dense(outputs, name=name, **options)
        layer.build((None, inputs))
        return layer

    def hidden(self, published: int) -> int:
        return math.ceil(published * self.config.hidden_scale)

    def fit(self, split: Split, classes: list[np.ndarray]) -> None:
        super().fit(split, classes)
        self.text_centre.assign(ops.mean(unit(split.embeddings), axis=0))

    def text(self, semantics: Tensor) -> Tensor:
        return unit(unit(semantics) - self.text_centre)

    @abc.abstractmethod
    def visual(self, x: Tensor) -> Tensor:
        """Features in the space where classes are compared."""

    @abc.abstractmethod
    def semantic(self, a: Tensor) -> Tensor:
        """Class vectors in that space."""

    @abc.abstractmethod
    def stages(self, steps: range) -> list[Stage]:
        """The method's own losses, and at which of `steps` each runs."""

    def picture_share(self, counts: Tensor) -> Tensor:
        return counts / ops.maximum(counts + self.config.name_shots, 1e-6)

    def describe(
        self, support: Tensor, labels: Tensor, semantics: Tensor, *, training: bool, seed: Tensor
    ) -> Description:
        points = self.visual(self.space(support))
        p, counts = class_means(points, labels, ways=ops.shape(semantics)[1])
        visual = Description(p, counts, known=counts > 0, mix=ops.ones_like(counts))
        if not self.use_names:
            return visual
        w = self.semantic(self.text(semantics))
        mixture = mixed(self.picture_share(counts)[..., None], w, p, counts)
        return visual.mixed(*mixture, has_name(semantics))

    def inner_products(self, description: Description, queries: Tensor) -> Tensor:
        return ops.einsum("tqd,tnd->tqn", self.visual(self.space(queries)), description.prototypes)

    def objective(self, stage: Stage, feed: Sampler, fit: Fit | None) -> Objective:
        def loss(batch: dict[str, Tensor], seed: Tensor) -> Metrics:
            return self.loss(stage, batch, feed.split, seed)

        rate = stage.rate or self.config.learning_rate
        return Objective(
            stage.name,
            feed,
            loss,
            stage.variables,
            stage.optimizer,
            stage.steps,
            lambda _: rate,
            fit,
        )

    def loss(self, stage: Stage, batch: dict[str, Tensor], split: Split, seed: Tensor) -> Metrics:
        x, table = self.space(batch["images"][0]), self.text(batch["semantics"])
        return stage.loss(Labelled(x, batch["labels"][0], table), seed)

    def feed(self, split: Split) -> Sampler:
        return Pairs(split, self.config.batch, self.config.seed)

    def head(self, split: Split, steps: range, fit: Fit) -> list[Objective]:
        return [self.objective(stage, self.feed(split), fit) for stage in self.stages(steps)]

    def refitting(self, feed: Sampler) -> list[Objective]:
        if not (self.config.plain and self.use_names):
            return []
        steps = range(self.config.steps, self.config.steps + self.config.fit_steps)
        return [self.objective(stage, feed, None) for stage in self.stages(steps) if stage.steps]


class Compatibility(Alignment):
    """Scores a query against the class's vector. Support counts only through `refitting`."""

    def picture_share(self, counts: Tensor) -> Tensor:
        return ops.zeros_like(counts)

    def score(self, description: Description, queries: Tensor, *, training: bool) -> Tensor:
        return description.possible(self.inner_products(description, queries))


class Generative(Alignment):
    """Fits a softmax to samples from each class's vector and from its pictures."""

    @abc.abstractmethod
    def visual_samples(self, x: Tensor) -> Tensor:
        """One sample for each of the features [T, N, M, D]."""

    @abc.abstractmethod
    def semantic_samples(self, a: Tensor, count: int) -> Tensor:
        """[T, N, count, ...] from class vectors [T, N, E]."""

    def describe(
        self, support: Tensor, labels: Tensor, semantics: Tensor, *, training: bool, seed: Tensor
    ) -> Description:
        classes = super().describe(support, labels, semantics, training=training, seed=seed)
        count, mix = self.config.samples, classes.mix[..., None]
        samples = [self.visual_samples(spread(self.space(support), labels, classes.counts, count))]
        shares = [mix]
        if self.use_names:
            samples.append(self.semantic_samples(self.text(semantics), count))
            shares.append(1 - mix)
        known = ops.cast(classes.known[..., None], "float32")
        weights, biases = fit_softmax(
            ops.concatenate(samples, axis=2),
            ops.repeat(known * ops.concatenate(shares, axis=2) / count, count, axis=2),
            self.config.softmax_steps,
        )
        return classes._replace(prototypes=weights, context=biases)

    def score(self, description: Description, queries: Tensor, *, training: bool) -> Tensor:
        logits = self.inner_products(description, queries) + description.context[:, None]
        return description.possible(logits)


class Prototypical(Alignment):
    """An `_fsl` extension: trained on episodes, with a prototypical loss beside its own."""

    def score(self, description: Description, queries: Tensor, *, training: bool) -> Tensor:
        gaps = distances(self.visual(self.space(queries)), description.prototypes)
        return description.possible(ops.multiply(self.config.scale, -gaps))

    def feed(self, split: Split) -> Sampler:
        return Episodes.for_training(split, self.config)

    def loss(self, stage: Stage, batch: dict[str, Tensor], split: Split, seed: Tensor) -> Metrics:
        x = self.space(ops.concatenate([batch[name] for name in PICTURES], axis=1))
        labels = ops.concatenate([batch["support_labels"], batch["query_labels"]], axis=1)
        rows = ops.reshape(ops.take_along_axis(batch["classes"], labels, axis=1), (-1,))
        pairs = Labelled(ops.reshape(x, (-1, self.width)), rows, self.text(split.embeddings))
        own = stage.loss(pairs, seed)
        if not stage.shapes_prototypes:
            return own
        logits, _ = self.classify_embedded(batch, training=True, seed=seed)
        episode = classification(logits, batch["query_labels"])
        loss = own["loss"] + self.config.fsl_weight * episode["loss"]
        return own | episode | {"loss": loss, "prototypical": episode["loss"]}
