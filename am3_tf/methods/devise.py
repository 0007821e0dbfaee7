"""DeViSE (Frome et al., 2013): a bilinear score xᵀW·a, trained to rank the right class first."""

import keras
from keras import ops

from am3_tf.kernels.portable import Tensor
from am3_tf.layers.metric import unit
from am3_tf.methods.alignment import (
    Alignment,
    Compatibility,
    Labelled,
    Prototypical,
    Stage,
    ranking_loss,
)
from am3_tf.methods.base import Metrics


class Bilinear(Alignment):
    def build(self, input_shape: None = None) -> None:
        super().build()
        # From zero, so that no random part is left in the directions that training never sees.
        self.w = self.dense(
            "w", self.semantics_width, self.width, use_bias=False, kernel_initializer="zeros"
        )

    def visual(self, x: Tensor) -> Tensor:
        return x

    def semantic(self, a: Tensor) -> Tensor:
        return self.w(a)

    def ranking(self, pairs: Labelled, seed: Tensor) -> Metrics:
        scores = ops.matmul(self.visual(pairs.x), ops.transpose(self.w(pairs.table)))
        return ranking_loss(scores, pairs.labels, self.config.margin)

    def stages(self, steps: range) -> list[Stage]:
        return [
            Stage("devise", self.ranking, self.head_variables(), keras.optimizers.Adam(), steps)
        ]


class Devise(Bilinear, Compatibility):
    pass


class DeviseFsl(Bilinear, Prototypical):
    """Prototypes are in the visual space, which a linear layer lets the losses reshape."""

    def build(self, input_shape: None = None) -> None:
        super().build()
        self.top = self.dense(
            "top", self.width, self.width, use_bias=False, kernel_initializer="identity"
        )

    def visual(self, x: Tensor) -> Tensor:
        return unit(self.top(x))
