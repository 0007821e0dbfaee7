"""The plain form of each kernel, for one device on any Keras backend."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import keras
from keras import ops

Tensor = Any  # of whichever backend Keras runs on


@dataclasses.dataclass(frozen=True)
class Compute:
    """How a backbone does its arithmetic. The default suits every device."""

    policy: str = "float32"  # a Keras dtype policy
    onednn: bool = False  # on a CPU with oneDNN, for which the other kernels are made
    xla: bool = False  # on a GPU, where XLA is worth its compile time


def conv(x: Tensor, kernel: Tensor, onednn: bool = False, stride: int = 1) -> Tensor:
    """Zero-padded, so that a side shrinks by `stride` alone."""
    return ops.conv(x, kernel, stride, padding="same", data_format="channels_last")


def filled(function: Callable[[Tensor], Tensor], x: Tensor, least: int = 2) -> Tensor:
    return function(x)


class Normal(NamedTuple):
    """A batch norm's result y, and the float32 vectors that make it: y = x·scale + shift."""

    y: Tensor
    x: Tensor
    scale: Tensor
    shift: Tensor

    @classmethod
    def of(cls, y: Tensor, x: Tensor, scale: Tensor, mean: Tensor, beta: Tensor) -> "Normal":
        return cls(y, x, scale, beta - mean * scale)


def joined(paths: Sequence[Tensor], pair: Sequence[Tensor]) -> Tensor:
    """The sum of `paths`, the first of them scaled and shifted by `pair`, if there is one."""
    return sum(paths[1:], paths[0] * pair[0] + pair[1] if pair else paths[0])


def max_pool(x: Tensor, side: int) -> Tensor:
    return x if side == 1 else ops.max_pool(x, side, side, "same", "channels_last")


def activate(
    paths: Sequence[Tensor | Normal], pair: Sequence[Tensor], pool: int = 1, fuse: bool = False
) -> Tensor:
    values = [path.y if isinstance(path, Normal) else path for path in paths]
    return max_pool(ops.silu(joined(values, pair)), pool)


def normalize(
    x: Tensor, gamma: Tensor, beta: Tensor, epsilon: float
) -> tuple[Normal, Tensor, Tensor]:
    """Batch norm over all axes but the last. Also returns the mean and the unbiased variance."""
    exact, axes = ops.cast(x, "float32"), list(range(len(x.shape) - 1))
    mean, variance = ops.mean(exact, axes), ops.var(exact, axes)
    scale, count = gamma * ops.rsqrt(variance + epsilon), math.prod(x.shape[:-1])
    y = ops.cast((exact - mean) * scale + beta, x.dtype)
    return Normal.of(y, x, scale, mean, beta), mean, variance * (count / max(count - 1, 1))


def half_square(x: Tensor) -> Tensor:
    """Σx²/2."""
    return ops.sum(ops.square(x)) / 2


def momentum_step(
    variable: Tensor, velocity: Tensor, gradient: Tensor, rate: Tensor, momentum: float
) -> None:
    velocity.assign(velocity * momentum - gradient * rate)
    variable.assign_add(velocity)


def uniform(shape: tuple[int, ...], seed: Tensor) -> Tensor:
    return keras.random.uniform(shape, seed=ops.cast(seed, "uint32"))


def normal(shape: tuple[int, ...], seed: Tensor) -> Tensor:
    return keras.random.normal(shape, seed=ops.cast(seed, "uint32"))


def own_rows(x: Tensor) -> Tensor:
    return x


def all_rows(x: Tensor, total: int) -> Tensor:
    return x
