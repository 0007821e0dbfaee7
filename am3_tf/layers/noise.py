"""Randomness that keeps no state, so that resumed runs and all replicas draw the same."""

import zlib

import numpy as np
from keras import ops

from am3_tf import kernels
from am3_tf.data.sampling import generator
from am3_tf.kernels.portable import Tensor


def salted(seed: Tensor, purpose: str) -> Tensor:
    """A step's seed of two integers, made different for each purpose."""
    return ops.bitwise_xor(seed, zlib.crc32(purpose.encode()) >> 1)


def normal(like: Tensor, seed: Tensor, purpose: str) -> Tensor:
    return kernels.normal(ops.shape(like), salted(seed, purpose))


def fixed(count: int, width: int) -> np.ndarray:
    """Normal rows in opposite pairs, for answers that must not vary. Every class takes the same."""
    half = generator(0, "fixed noise", 0).standard_normal((-(-count // 2), width), np.float32)
    return np.concatenate([half, -half])[:count]
