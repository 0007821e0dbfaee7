"""A dense layer or convolution without bias, followed by batch norm."""

from typing import Any

import keras
from keras import ops

from am3_tf import kernels
from am3_tf.kernels import portable
from am3_tf.kernels.portable import Normal, Tensor

MOMENTUM, EPSILON = 0.95, 1e-3

Shape = tuple[int | None, ...]
Affine = tuple[Tensor, Tensor]


class Penalty(keras.regularizers.Regularizer):
    """c·Σw²/2."""

    def __init__(self, c: float) -> None:
        self.c = c

    def __call__(self, w: Tensor) -> Tensor:
        return self.c * kernels.half_square(w)

    def get_config(self) -> dict[str, float]:
        return {"c": self.c}


def kernel_options(penalty: float) -> dict[str, Any]:
    """The paper's start, normal with std sqrt(0.2 / fan_out), and its penalty."""
    return {
        "initializer": keras.initializers.VarianceScaling(0.2, "fan_out", "untruncated_normal"),
        "regularizer": Penalty(penalty),
    }


class Normalized(keras.layers.Layer):
    """The weights that both kinds share. They stay float32 under any dtype policy."""

    window: tuple[int, ...] = ()

    def __init__(self, width: int, penalty: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width, self.penalty = width, penalty

    def build(self, input_shape: Shape) -> None:
        shape = (*self.window, input_shape[-1], self.width)
        self.kernel = self.add_weight(
            shape=shape, name="kernel", autocast=False, **kernel_options(self.penalty)
        )
        self.gamma = self.add_vector("gamma", "ones")
        self.beta = self.add_vector("beta", "zeros")
        # Every replica computes the same statistics, so one replica's are enough.
        moving = {"trainable": False, "aggregation": "only_first_replica"}
        self.moving_mean = self.add_vector("moving_mean", "zeros", **moving)
        self.moving_variance = self.add_vector("moving_variance", "ones", **moving)

    def add_vector(self, name: str, initializer: str, **options: Any) -> keras.Variable:
        return self.add_weight(
            shape=(self.width,), name=name, initializer=initializer, autocast=False, **options
        )

    def remember(self, normal: Normal, mean: Tensor, variance: Tensor) -> Normal:
        for moving, value in ((self.moving_mean, mean), (self.moving_variance, variance)):
            moving.assign(moving * MOMENTUM + ops.stop_gradient(value) * (1 - MOMENTUM))
        return normal

    def folded(self, then: Affine = (1.0, 0.0)) -> tuple[Tensor, Tensor]:
        """The kernel and bias that do the work of both parts, and `then` scale and shift."""
        scale = self.gamma * ops.rsqrt(self.moving_variance + EPSILON)
        kernel = self.kernel * (scale * then[0])
        bias = (self.beta - self.moving_mean * scale) * then[0] + then[1]
        return ops.cast(kernel, self.compute_dtype), ops.cast(bias, self.compute_dtype)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "width": self.width, "penalty": self.penalty}


class NormalizedDense(Normalized):
    """[..., C] to [..., width]. Every replica must be given the whole batch."""

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        if not training:
            kernel, bias = self.folded()
            return ops.matmul(x, kernel) + bias
        y = ops.matmul(x, self.kernel)
        return self.remember(*portable.normalize(y, self.gamma, self.beta, EPSILON)).y


class NormalizedConv(Normalized):
    """[B, H, W, C] to [B, H/stride, W/stride, width]. Batch statistics span all replicas."""

    def __init__(
        self,
        width: int,
        penalty: float,
        size: int = 3,
        stride: int = 1,
        onednn: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(width, penalty, **kwargs)
        self.size, self.stride, self.onednn = size, stride, onednn
        self.window = (size, size)

    def call(
        self, x: Tensor, training: bool = False, then: Affine = (1.0, 0.0), parts: bool = False
    ) -> Tensor | Normal:
        """With `parts`, training gives a `Normal`, which spares `kernels.activate` a tensor."""
        if not training:
            kernel, bias = self.folded((ops.cast(then[0], "float32"), ops.cast(then[1], "float32")))
            return ops.add(kernels.conv(x, kernel, self.onednn, self.stride), bias)
        y = kernels.conv(x, ops.cast(self.kernel, self.compute_dtype), self.onednn, self.stride)
        normal = self.remember(*kernels.normalize_pictures(y, self.gamma, self.beta, EPSILON))
        return normal if parts else normal.y

    def get_config(self) -> dict[str, Any]:
        names = ("size", "stride", "onednn")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}
