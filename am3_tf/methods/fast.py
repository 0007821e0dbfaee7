"""The fast recipe: a backbone pretrained on whole classes, then a method on its frozen features."""

import keras
import numpy as np
from keras import ops

from am3_tf.data.crops import TURNS
from am3_tf.data.sampling import AnyShots
from am3_tf.kernels.portable import Tensor
from am3_tf.layers.fitted import FeatureSpace, RidgeTransform, ShotMixture, as_array
from am3_tf.layers.metric import unit
from am3_tf.methods.base import Description, Metrics, Objective, has_name
from am3_tf.methods.optimizer import ClippedSGD
from am3_tf.methods.pretraining import pretraining
from am3_tf.methods.protonets import ProtoNets
from am3_tf.records.reader import Split


class FastProtoNets(ProtoNets):
    """Queries and prototypes have length 1, so only a prototype's direction counts."""

    chunk = 100

    def build(self, input_shape: None = None) -> None:
        width = self.build_backbone()
        # Roots even out the ResNet's skewed activations, but cost an encoder's accuracy.
        self.space = FeatureSpace(self.config.whitening, not self.config.backbone, name="space")
        self.space.build((None, width))
        self.log_gain = self.add_weight((), "zeros", name="log_gain")

    def build_backbone(self) -> int:
        """Returns the width of its features."""
        super().build()
        self.classifier = keras.layers.Dense(
            self.classes * TURNS, kernel_initializer="zeros", name="classifier"
        )
        self.classifier.build((None, self.config.widths[-1]))
        return self.config.widths[-1]

    def backbone_objectives(self, split: Split) -> list[Objective]:
        return pretraining(self.backbone, self.classifier, split, self.config)

    def embed(self, images: Tensor, *, training: bool) -> Tensor:
        tasks, count, *picture = ops.shape(images)
        pixels = ops.cast(ops.reshape(images, (-1, *picture)), "float32")
        views = []
        for i, size in enumerate(self.config.view_sizes):
            view = ops.image.resize(
                ops.flip(pixels, 2) if i % 2 else pixels, (size, size), data_format="channels_last"
            )
            view = ops.reshape(view, (tasks, count, size, size, 3))
            views.append(self.backbone(view, training=False))
        return ops.mean(ops.stack(views), axis=0)

    def describe(
        self, support: Tensor, labels: Tensor, semantics: Tensor, *, training: bool, seed: Tensor
    ) -> Description:
        return super().describe(
            self.space(support), labels, semantics, training=training, seed=seed
        )

    def score(self, description: Description, queries: Tensor, *, training: bool) -> Tensor:
        description = description._replace(prototypes=unit(description.prototypes))
        return super().score(description, self.space(queries), training=training)

    def scale(self) -> Tensor:
        return self.config.scale * ops.exp(self.log_gain)

    def episode_loss(self, batch: dict[str, Tensor], seed: Tensor) -> Metrics:
        support = (batch["support"], batch["support_labels"], batch["semantics"])
        description = self.describe(*support, training=True, seed=seed)
        logits = self.score(description, batch["queries"], training=True)
        return self.episode_metrics(logits, description, batch)

    def episode_variables(self) -> list[keras.Variable]:
        return [self.log_gain]

    def fit(self, split: Split, classes: list[np.ndarray]) -> None:
        """Sets what has a closed form, from the features of each training class."""
        self.space.fit(classes)

    def objectives(self, split: Split) -> list[Objective]:
        config = self.config
        episodes = AnyShots(
            split,
            ways=config.ways,
            shots=min(config.most_shots, min(c.count for c in split.classes) // 2),
            queries=config.queries,
            at_most=True,
            seed=config.seed,
            tasks=config.tasks_per_step,
        )
        head = Objective(
            "episode",
            episodes,
            self.episode_loss,
            self.episode_variables(),
            ClippedSGD(config),
            range(config.pretrain_steps, config.steps),
            fit=lambda features: self.fit(split, np.split(features, split.starts[1:-1])),
        )
        return [*self.backbone_objectives(split), head]


class FastAM3(FastProtoNets):
    def build(self, input_shape: None = None) -> None:
        super().build()
        config, width = self.config, self.space.centre.shape[0]
        self.g = RidgeTransform(
            width, self.classes, config.ridge, config.kernel_sharpness, name="g"
        )
        self.mixture = ShotMixture(
            config.mix_offset, config.pooling_sharpness, config.agreement_power, name="mixture"
        )
        self.g.build((self.semantics_width,))
        self.mixture.build((width,))

    def describe(
        self, support: Tensor, labels: Tensor, semantics: Tensor, *, training: bool, seed: Tensor
    ) -> Description:
        visual = super().describe(support, labels, semantics, training=training, seed=seed)
        if not self.use_names:
            return visual
        w, named = self.g(semantics, training=training), has_name(semantics)
        prototypes, mix = self.mixture(
            w, visual.prototypes, visual.counts, named, training=training
        )
        return visual.mixed(prototypes, mix, named)

    def episode_variables(self) -> list[keras.Variable]:
        return [*super().episode_variables(), self.mixture.h]

    def fit(self, split: Split, classes: list[np.ndarray]) -> None:
        super().fit(split, classes)
        means = [as_array(self.space(features)).mean(0) for features in classes]
        self.g.fit(split.embeddings, np.stack(means))
