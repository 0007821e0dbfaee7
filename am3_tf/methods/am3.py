"""AM3: each prototype is a mixture of its pictures' mean and its transformed class vector."""

from am3_tf.kernels.portable import Tensor
from am3_tf.layers.semantic import AdaptiveMixture, SemanticTransform
from am3_tf.methods.base import Description, has_name
from am3_tf.methods.protonets import ProtoNets
from am3_tf.methods.tadam import Tadam


class AM3ProtoNets(ProtoNets):
    def build(self, input_shape: None = None) -> None:
        super().build()
        config, width = self.config, self.config.widths[-1]
        shared = (config.hidden_size, config.drop_rate, config.semantic_penalty)
        self.g = SemanticTransform(width, *shared, name="g")
        self.mixture = AdaptiveMixture(*shared, name="mixture")
        self.g.build((self.semantics_width,))
        self.mixture.build((width,))

    def describe(
        self, support: Tensor, labels: Tensor, semantics: Tensor, *, training: bool, seed: Tensor
    ) -> Description:
        visual = super().describe(support, labels, semantics, training=training, seed=seed)
        if not self.use_names:
            return visual
        w = self.g(semantics, training=training, seed=seed)
        prototypes, mix = self.mixture(
            w, visual.prototypes, visual.counts, training=training, seed=seed
        )
        return visual.mixed(prototypes, mix, has_name(semantics))


class AM3Tadam(AM3ProtoNets, Tadam):
    """Mixes after TADAM has conditioned the backbone on the pictures alone."""
