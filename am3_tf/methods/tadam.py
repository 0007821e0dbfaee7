"""TADAM: ProtoNets++ with a backbone conditioned on the task, and an auxiliary task."""

import keras
from keras import ops

from am3_tf.data.sampling import AllClasses, generator
from am3_tf.kernels.portable import Tensor
from am3_tf.layers.conditioning import TaskConditioning
from am3_tf.layers.metric import class_means
from am3_tf.methods.base import Description, Metrics, Objective, classification
from am3_tf.methods.optimizer import ClippedSGD
from am3_tf.methods.protonets import ProtoNets
from am3_tf.records.reader import Split


def auxiliary_steps(steps: int, seed: int) -> list[int]:
    """Step t of T has an auxiliary step with probability 0.9^(1 + ⌊20t/T⌋)."""
    draws = generator(seed, "auxiliary steps", 0).random(steps)
    return [t for t in range(steps) if draws[t] < 0.9 ** (1 + 20 * t // steps)]


class Tadam(ProtoNets):
    embeds_once, looks_first = False, True

    def build(self, input_shape: None = None) -> None:
        super().build()
        config = self.config
        self.conditioning = TaskConditioning(
            self.backbone.conditioned_widths,
            config.penalty,
            config.gate_penalty,
            name="conditioning",
        )
        self.auxiliary = keras.layers.Dense(self.classes, name="auxiliary")
        for layer in (self.conditioning, self.auxiliary):
            layer.build((None, config.widths[-1]))

    def embed(self, images: Tensor, *, training: bool) -> Tensor:
        return images  # every convolution depends on the task

    def first_look(self, support: Tensor, *, training: bool) -> Tensor:
        return self.backbone(support, training=training)

    def describe(
        self, support: Tensor, labels: Tensor, semantics: Tensor, *, training: bool, seed: Tensor
    ) -> Description:
        if not isinstance(support, tuple):
            support = support, self.first_look(support, training=training)
        support, plain = support
        prototypes, counts = class_means(plain, labels, ways=ops.shape(semantics)[1])
        shown = ops.sum(ops.minimum(counts, 1.0), axis=1, keepdims=True)
        conditioning = self.conditioning(ops.sum(prototypes, axis=1) / ops.maximum(shown, 1.0))

        features = self.backbone(support, conditioning=conditioning, training=training)
        description = super().describe(features, labels, semantics, training=training, seed=seed)
        return description._replace(context=conditioning)

    def score(self, description: Description, queries: Tensor, *, training: bool) -> Tensor:
        features = self.backbone(queries, conditioning=description.context, training=training)
        return super().score(description, features, training=training)

    def auxiliary_loss(self, batch: dict[str, Tensor], seed: Tensor) -> Metrics:
        logits = self.auxiliary(self.backbone(batch["images"], training=True))
        return classification(logits, batch["labels"])

    def episode_variables(self) -> list[keras.Variable]:
        head = {weight.path for weight in self.auxiliary.weights}
        return [weight for weight in self.trainable_weights if weight.path not in head]

    def objectives(self, split: Split) -> list[Objective]:
        config = self.config
        if not config.auxiliary_batch:
            return super().objectives(split)
        auxiliary = Objective(
            "auxiliary",
            AllClasses(split, config.auxiliary_batch, config.seed),
            self.auxiliary_loss,
            self.backbone.trainable_weights + self.auxiliary.trainable_weights,
            ClippedSGD(config),
            auxiliary_steps(config.steps, config.seed),
        )
        return [auxiliary, *super().objectives(split)]
