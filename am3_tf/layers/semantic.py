"""AM3's two networks: the semantic transform g and the adaptive mixture h."""

from typing import Any

import keras
from keras import ops

from am3_tf import kernels
from am3_tf.kernels.portable import Tensor
from am3_tf.layers.noise import salted
from am3_tf.layers.normalized import NormalizedDense, Shape


def mixed(mix: Tensor, w: Tensor, p: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
    """Prototypes and λ [T, N], which is `mix` [T, N, 1] for the classes that have a picture."""
    mix = ops.where(counts[..., None] > 0, mix, 0.0)
    return mix * p + (1 - mix) * w, mix[..., 0]


class SemanticTransform(keras.layers.Layer):
    """g: class vectors [T, N, E] to the visual space, [T, N, width]. h has the same form.

    Dense, batch norm, ReLU, dropout, dense, batch norm. In training, `seed` is two integers
    that fix the dropout mask. The layer keeps no random state, so a resumed run draws the same.
    """

    def __init__(
        self, width: int, hidden_size: int, drop_rate: float, penalty: float, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.width, self.hidden_size = width, hidden_size
        self.drop_rate, self.penalty = drop_rate, penalty
        self.hidden = NormalizedDense(hidden_size, penalty, name="hidden")
        self.last = NormalizedDense(width, penalty, name="output")

    def build(self, input_shape: Shape) -> None:
        self.hidden.build(input_shape)
        self.last.build((self.hidden_size,))

    def call(self, x: Tensor, training: bool = False, seed: Tensor = None) -> Tensor:
        x = ops.relu(self.hidden(x, training=training))
        if training and self.drop_rate:
            if seed is None:
                raise ValueError("Dropout needs a `seed` of two integers when training=True.")
            noise = kernels.uniform(ops.shape(x), salted(seed, self.name))
            x = ops.where(noise < self.drop_rate, 0.0, x / (1 - self.drop_rate))
        return self.last(x, training=training)

    def get_config(self) -> dict[str, Any]:
        names = ("width", "hidden_size", "drop_rate", "penalty")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}


class AdaptiveMixture(keras.layers.Layer):
    """λ·p + (1 − λ)·w with λ = sigmoid(h(w)), and λ = 0 for a class with no picture.

    Takes transformed semantics w [T, N, D], visual prototypes p [T, N, D] and support counts
    [T, N]. Returns prototypes [T, N, D] and λ [T, N]. h may be given another `sight` than w.
    """

    def __init__(self, hidden_size: int, drop_rate: float, penalty: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.h = SemanticTransform(1, hidden_size, drop_rate, penalty, name="h")

    def build(self, w_shape: Shape) -> None:
        self.h.build(w_shape)

    def call(
        self,
        w: Tensor,
        p: Tensor,
        counts: Tensor,
        sight: Tensor = None,
        training: bool = False,
        seed: Tensor = None,
    ) -> tuple[Tensor, Tensor]:
        h = self.h(w if sight is None else sight, training=training, seed=seed)
        return mixed(ops.sigmoid(h), w, p, counts)

    def get_config(self) -> dict[str, Any]:
        names = ("hidden_size", "drop_rate", "penalty")
        return {**super().get_config(), **{name: getattr(self.h, name) for name in names}}
