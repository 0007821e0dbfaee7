"""The fast recipe's heads over frozen features. One run of either serves every shot count."""

import numpy as np

from am3_tf.data.sampling import AnyShots
from am3_tf.kernels.portable import Tensor
from am3_tf.layers.fitted import RidgeTransform, ShotMixture, as_array
from am3_tf.layers.metric import unit
from am3_tf.methods.base import Description, has_name
from am3_tf.methods.frozen import FrozenProtoNets
from am3_tf.records.reader import Split


class FastProtoNets(FrozenProtoNets):
    """Queries and prototypes have length 1, so only a prototype's direction counts."""

    def length(self) -> float:
        return 1.0

    def prototypes(self, description: Description, queries: Tensor, *, training: bool) -> Tensor:
        return unit(description.prototypes)

    def episodes(self, split: Split) -> AnyShots:
        config = self.config
        return AnyShots(
            split,
            ways=config.ways,
            shots=min(config.most_shots, min(c.count for c in split.classes) // 2),
            queries=config.queries,
            at_most=True,
            seed=config.seed,
            tasks=config.tasks_per_step,
        )


class FastAM3(FastProtoNets):
    def build(self, input_shape: None = None) -> None:
        super().build()
        config, width = self.config, self.width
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

    def fit(self, split: Split, classes: list[np.ndarray]) -> None:
        super().fit(split, classes)
        means = [as_array(self.space(features)).mean(0) for features in classes]
        self.g.fit(split.embeddings, np.stack(means))
