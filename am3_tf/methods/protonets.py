"""ProtoNets++: a query belongs to the class whose mean support embedding is nearest."""

import keras
from keras import ops

from am3_tf.backbones.resnet12 import ResNet12
from am3_tf.config.train import TrainConfig
from am3_tf.data.sampling import Episodes
from am3_tf.kernels.portable import Compute, Tensor
from am3_tf.layers.metric import class_means, distances
from am3_tf.methods.base import Description, Method, Metrics, Objective, classification
from am3_tf.methods.optimizer import ClippedSGD
from am3_tf.records.reader import Split


def resnet(config: TrainConfig, compute: Compute) -> ResNet12:
    penalty = 0.0 if config.pretrain else config.penalty
    backbone = ResNet12(
        config.widths,
        penalty,
        compute.onednn,
        config.strides,
        compute.xla,
        dtype=compute.policy,
        name="backbone",
    )
    backbone.build((3,))
    return backbone


class ProtoNets(Method):
    def build(self, input_shape: None = None) -> None:
        self.backbone = resnet(self.config, self.compute)

    def embed(self, images: Tensor, *, training: bool) -> Tensor:
        return self.backbone(images, training=training)

    def describe(
        self, support: Tensor, labels: Tensor, semantics: Tensor, *, training: bool, seed: Tensor
    ) -> Description:
        prototypes, counts = class_means(support, labels, ways=ops.shape(semantics)[1])
        return Description(prototypes, counts, known=counts > 0, mix=ops.ones_like(counts))

    def score(self, description: Description, queries: Tensor, *, training: bool) -> Tensor:
        prototypes = self.prototypes(description, queries, training=training)
        return description.possible(ops.multiply(self.scale(), -distances(queries, prototypes)))

    def prototypes(self, description: Description, queries: Tensor, *, training: bool) -> Tensor:
        """What the queries' features are compared with."""
        return description.prototypes

    def scale(self) -> Tensor:
        return self.config.scale

    def episode_loss(self, batch: dict[str, Tensor], seed: Tensor) -> Metrics:
        return self.episode_metrics(*self.classify(batch, training=True, seed=seed), batch)

    def episode_metrics(
        self, logits: Tensor, description: Description, batch: dict[str, Tensor]
    ) -> Metrics:
        metrics = classification(logits, batch["query_labels"])
        if self.config.uses_semantics:
            metrics["lambda"] = ops.mean(description.mix)
        return metrics

    def episode_variables(self) -> list[keras.Variable]:
        return list(self.trainable_weights)

    def objectives(self, split: Split) -> list[Objective]:
        return [
            Objective(
                "episode",
                Episodes.for_training(split, self.config),
                self.episode_loss,
                self.episode_variables(),
                ClippedSGD(self.config),
                range(self.config.steps),
            )
        ]
