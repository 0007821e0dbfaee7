"""3x3 convolution by Winograd's minimal filtering, on a CPU.

A 4x4 tile of outputs takes 36 multiplications for each pair of channels instead of 144, and
every stage is one large matrix product. Tiles are laid out [place in tile, tile, channel].
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from am3_tf.kernels import hardware
from am3_tf.kernels.tiles import gather


class Scheme(NamedTuple):
    points: tuple[float, ...]  # of like size, which keeps rounding errors small
    min_channels: int  # as a harmonic mean; below it, the transforms cost more than they save


SCHEMES = {
    tf.float32: Scheme((0, 2 / 3, -2 / 3, 3 / 2, -3 / 2), 64),
    tf.bfloat16: Scheme((0, 1, -1 / 2, -2), 96),  # whose A and B it holds exactly
}


def suits(kernel: tf.Tensor, dtype: tf.DType) -> bool:
    # AMX's products are too cheap to be worth saving, and emulated ones are cut, not rounded.
    if dtype == tf.bfloat16 and hardware.bfloat16_units() != {"avx512_bf16"}:
        return False
    if dtype not in SCHEMES or kernel.shape[:2] != (3, 3):
        return False
    inputs, outputs = kernel.shape[2:]
    return bool(2 * inputs * outputs >= SCHEMES[dtype].min_channels * (inputs + outputs))


def matrices(points: tuple[float, ...]) -> list[np.ndarray]:
    """A, G and B, which evaluate and interpolate polynomials at `points` and at infinity."""
    a, g, powers = (
        np.vstack([np.vander(points, count, increasing=True), np.eye(count)[-1]])
        for count in (len(points) - 1, 3, len(points) + 1)
    )
    # Lagrange's denominators move from B to G, which is applied in float32.
    divisors = np.array([*(np.prod([p - q for q in points if q != p]) for p in points), 1])
    b = (np.linalg.inv(powers) * divisors).round(12)
    return [np.kron(line, line) for line in (a, g / divisors[:, None], b)]


@tf.custom_gradient
def conv(
    x: tf.Tensor, kernel: tf.Tensor
) -> tuple[tf.Tensor, Callable[[tf.Tensor], tuple[tf.Tensor, tf.Tensor]]]:
    points = SCHEMES[x.dtype].points
    # Smaller tiles take fewer multiplications where large ones would hang over the edge.
    tile = min(range(len(points) - 1, 1, -1), key=lambda n: -(-max(x.shape[1:3]) // n) * (n + 2))
    a, g, b = matrices(points[: tile + 1])
    taps = tf.reshape(kernel, [9, *kernel.shape[2:]])

    def gradient(dy: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        # Both gradients are correlations with dy, so they share its transform.
        patches, flipped = cut(b.T, dy, tile, margin=1), g[:, ::-1]
        with tf.control_dependencies([dy]):  # or these are computed early and kept
            filters = exactly(flipped, tf.identity(taps))
            tiles = cut(a, tf.identity(x), tile, margin=0)
        d_taps = exactly(flipped.T, tf.matmul(tiles, patches, transpose_a=True))
        with tf.control_dependencies([d_taps]):  # frees the tiles before going on
            product = tf.matmul(patches, filters, transpose_b=True)
        return paste(transform(a.T, product), x, tile), tf.reshape(d_taps, kernel.shape)

    product = tf.matmul(cut(b.T, x, tile, margin=1), exactly(g, taps))
    return paste(transform(a.T, product), x, tile), gradient


def transform(matrix: np.ndarray, x: tf.Tensor) -> tf.Tensor:
    """Multiplies the first axis of x by `matrix`."""
    product = tf.matmul(tf.constant(matrix, x.dtype), tf.reshape(x, [matrix.shape[1], -1]))
    return tf.reshape(product, [len(matrix), -1, x.shape[-1]])


def exactly(matrix: np.ndarray, x: tf.Tensor) -> tf.Tensor:
    return tf.cast(transform(matrix, tf.cast(x, tf.float32)), x.dtype)


def cut(matrix: np.ndarray, x: tf.Tensor, tile: int, margin: int) -> tf.Tensor:
    """The transform of each tile with `margin` pixels round it."""
    pixels, used = gather(x, tile, margin)
    return transform(matrix[:, used], pixels)


def paste(tiles: tf.Tensor, like: tf.Tensor, tile: int) -> tf.Tensor:
    """Lays tiles out as a batch of pictures shaped like `like`."""
    count, (height, width) = tf.shape(like)[0], like.shape[1:3]
    down, across = -(-height // tile), -(-width // tile)
    row, column = np.indices((height, width), np.int32)
    place, which = row % tile * tile + column % tile, row // tile * across + column // tile
    index = (count * place + tf.range(count)[:, None, None]) * (down * across) + which
    y = tf.gather(tf.reshape(tiles, [-1, tiles.shape[-1]]), index)
    return tf.ensure_shape(y, [like.shape[0], height, width, tiles.shape[-1]])
