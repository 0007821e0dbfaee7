"""The plain form of each kernel, for one device on any Keras backend."""

import dataclasses
import math
from typing import Any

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


def activate(x: Tensor, scales: list[Tensor], shifts: list[Tensor], fuse: bool = False) -> Tensor:
    """Swish of x, times each of `scales`, plus each of `shifts`."""
    return ops.silu(sum(shifts, math.prod(scales, start=x)))


def normalize(
    x: Tensor, gamma: Tensor, beta: Tensor, epsilon: float
) -> tuple[Tensor, Tensor, Tensor]:
    """Batch norm over all axes but the last. Returns y, the mean and the unbiased variance."""
    exact, axes = ops.cast(x, "float32"), list(range(len(x.shape) - 1))
    mean, variance = ops.mean(exact, axes), ops.var(exact, axes)
    y = (exact - mean) * (gamma * ops.rsqrt(variance + epsilon)) + beta
    count = math.prod(x.shape[:-1])
    return ops.cast(y, x.dtype), mean, variance * (count / max(count - 1, 1))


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
