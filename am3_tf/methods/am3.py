"""AM3: each prototype is a mixture of its pictures' mean and its transformed class vector."""

from keras import ops

from am3_tf.kernels.portable import Tensor
from am3_tf.layers.semantic import AdaptiveMixture, SemanticTransform, mixed
from am3_tf.methods.base import Description, has_name
from am3_tf.methods.frozen import FrozenProtoNets
from am3_tf.methods.protonets import ProtoNets
from am3_tf.methods.tadam import Tadam


class AM3ProtoNets(ProtoNets):
    def build(self, input_shape: None = None) -> None:
        super().build()
        config, width = self.config, self.width
        shared = (config.hidden_size, config.drop_rate, config.semantic_penalty)
        self.g = SemanticTransform(width, *shared, name="g")
        self.g.build((self.semantics_width,))
        if config.fixed_mix is None:
            sights = {"w": width, "e": self.semantics_width, "p": width, "wq": 2 * width}
            self.mixture = AdaptiveMixture(*shared, name="mixture")
            self.mixture.build((sights[config.mix_input],))

    def describe(
        self, support: Tensor, labels: Tensor, semantics: Tensor, *, training: bool, seed: Tensor
    ) -> Description:
        visual = super().describe(support, labels, semantics, training=training, seed=seed)
        if not self.use_names:
            return visual
        w, named = self.g(semantics, training=training, seed=seed), has_name(semantics)
        p, counts, config = visual.prototypes, visual.counts, self.config
        if config.fixed_mix is not None:
            prototypes, mix = mixed(config.fixed_mix, w, p, counts)
        elif config.mix_input == "wq":
            # `prototypes` mixes for each query. This λ, for a query at p, is only reported.
            sight = ops.concatenate([w, p], axis=-1)
            prototypes, mix = self.mixture(w, p, counts, sight, training=False)
            visual = visual._replace(unmixed=(w, p, named, seed))
        else:
            sight = {"w": w, "e": semantics, "p": p}[config.mix_input]
            prototypes, mix = self.mixture(w, p, counts, sight, training=training, seed=seed)
        return visual.mixed(prototypes, mix, named)

    def prototypes(self, description: Description, queries: Tensor, *, training: bool) -> Tensor:
        if not description.unmixed:
            return description.prototypes
        w, p, named, seed = description.unmixed
        w, p, counts, q = w[:, None], p[:, None], description.counts[:, None], queries[:, :, None]
        sight = ops.concatenate([w + ops.zeros_like(q), q + ops.zeros_like(w)], axis=-1)
        prototypes, _ = self.mixture(w, p, counts, sight, training=training, seed=seed)
        return ops.where(named[:, None, :, None], prototypes, p)


class FrozenAM3(AM3ProtoNets, FrozenProtoNets):
    """The paper's g and h, on frozen features."""


class AM3Tadam(AM3ProtoNets, Tadam):
    """Mixes after TADAM has conditioned the backbone on the pictures alone."""
