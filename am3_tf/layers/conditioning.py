"""TADAM's task conditioning: a task vector scales and shifts each convolution's channels."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from am3_tf.kernels.portable import Tensor
from am3_tf.layers.normalized import Penalty, Shape, kernel_options


class GatedNetwork(keras.layers.Layer):
    """One γ or β: [T, D] to [T, width], through three dense layers and a gate that starts at 0."""

    def __init__(self, width: int, penalty: float, gate_penalty: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width, self.penalty, self.gate_penalty = width, penalty, gate_penalty
        self.dense = [
            keras.layers.Dense(
                width,
                name=f"dense{i}",
                **{f"kernel_{key}": value for key, value in kernel_options(penalty).items()},
            )
            for i in range(3)
        ]

    def build(self, input_shape: Shape) -> None:
        for i, dense in enumerate(self.dense):
            dense.build((None, self.width) if i else input_shape)
        self.gate = self.add_weight(
            shape=(), name="gate", initializer="zeros", regularizer=Penalty(self.gate_penalty)
        )

    def call(self, task: Tensor) -> Tensor:
        x = ops.silu(self.dense[0](task))
        x = ops.silu(self.dense[1](x) + x)
        return (self.dense[2](x) + x) * self.gate

    def get_config(self) -> dict[str, Any]:
        names = ("width", "penalty", "gate_penalty")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}


class TaskConditioning(keras.layers.Layer):
    """A task vector [T, D] to a pair (γ, β), each [T, width], for each of `widths`."""

    def __init__(
        self, widths: Sequence[int], penalty: float, gate_penalty: float, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.widths, self.penalty, self.gate_penalty = tuple(widths), penalty, gate_penalty
        self.gammas, self.betas = (
            [
                GatedNetwork(w, penalty, gate_penalty, name=f"{kind}{i}")
                for i, w in enumerate(widths)
            ]
            for kind in ("gamma", "beta")
        )

    def build(self, input_shape: Shape) -> None:
        for network in (*self.gammas, *self.betas):
            network.build(input_shape)

    def call(self, task: Tensor) -> list[tuple[Tensor, Tensor]]:
        return [(g(task), b(task)) for g, b in zip(self.gammas, self.betas, strict=True)]

    def get_config(self) -> dict[str, Any]:
        names = ("widths", "penalty", "gate_penalty")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}
