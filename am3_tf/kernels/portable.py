"""The plain form of each kernel, for one device on any Keras backend."""

import dataclasses
import math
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


class Normal(NamedTuple):
    """A batch norm's result y, and the float32 vectors that make it: y = x·scale + shift."""

    y: Tensor
    x: Tensor
    scale: Tensor
    shift: Tensor

    @classmethod
    def of(cls, y: Tensor, x: Tensor, scale: Tensor, mean: Tensor, beta: Tensor) -> "Normal":
        return cls(y, x, scale, beta - mean * scale)


def value(term: Tensor | Normal) -> Tensor:
    return term.y if isinstance(term, Normal) else term


def affine(x: Tensor, scales: list[Tensor], shifts: list[Tensor]) -> Tensor:
    """x, times each of `scales`, plus each of `shifts`. Any term may be a `Normal`."""
    return sum(map(value, shifts), math.prod(scales, start=value(x)))


def activate(x: Tensor, scales: list[Tensor], shifts: list[Tensor], fuse: bool = False) -> Tensor:
    return ops.silu(affine(x, scales, shifts))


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
