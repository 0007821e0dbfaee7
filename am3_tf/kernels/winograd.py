"""3x3 convolution by Winograd's F(4x4, 3x3), for float32 on a CPU.

A 4x4 tile of outputs takes 36 multiplications for each pair of channels instead of 144, and
every stage is one large matrix product. Tiles are laid out [place in tile, tile, channel].
"""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

TILE, PATCH = 4, 6
MIN_CHANNELS = 64  # below this, the transforms cost more than they save
POINTS = (0, 2 / 3, -2 / 3, 3 / 2, -3 / 2)  # of like size, which keeps rounding errors small


def powers(count: int) -> np.ndarray:
    """Evaluates a polynomial in two variables at POINTS and at infinity."""
    line = np.vstack([np.vander(POINTS, count, increasing=True), np.eye(count)[-1]])
    return np.kron(line, line)


A, G, B = powers(TILE), powers(3), np.linalg.inv(powers(PATCH))


def suits(kernel: tf.Tensor) -> bool:
    return bool(kernel.shape[:2] == (3, 3) and min(kernel.shape[2:]) >= MIN_CHANNELS)


@tf.custom_gradient
def conv(
    x: tf.Tensor, kernel: tf.Tensor
) -> tuple[tf.Tensor, Callable[[tf.Tensor], tuple[tf.Tensor, tf.Tensor]]]:
    taps = tf.reshape(kernel, [9, *kernel.shape[2:]])

    def gradient(dy: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        # Both gradients are correlations with dy, so they share its transform.
        patches, flipped = transform(B.T, cut(dy, PATCH)), G[:, ::-1]
        with tf.control_dependencies([dy]):  # or these are computed early and kept
            filters = transform(flipped, tf.identity(taps))
            tiles = transform(A, cut(tf.identity(x), TILE))
        d_taps = transform(flipped.T, tf.matmul(tiles, patches, transpose_a=True))
        with tf.control_dependencies([d_taps]):  # frees the tiles before going on
            product = tf.matmul(patches, filters, transpose_b=True)
        return paste(transform(A.T, product), x), tf.reshape(d_taps, kernel.shape)

    product = tf.matmul(transform(B.T, cut(x, PATCH)), transform(G, taps))
    return paste(transform(A.T, product), x), gradient


def transform(matrix: np.ndarray, x: tf.Tensor) -> tf.Tensor:
    """Multiplies the first axis of x by `matrix`."""
    product = tf.matmul(matrix.astype(np.float32), tf.reshape(x, [matrix.shape[1], -1]))
    return tf.reshape(product, [len(matrix), -1, x.shape[-1]])


def cut(x: tf.Tensor, size: int) -> tf.Tensor:
    """Squares of `size` pixels, centred on each tile, with zeros beyond the edge."""
    _, height, width, channels = x.shape
    reach = np.arange(size) - (size - TILE) // 2
    row = np.add.outer(reach, np.arange(0, height, TILE))[:, None, :, None]
    column = np.add.outer(reach, np.arange(0, width, TILE))[None, :, None, :]
    inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
    inside, place = (a.reshape(size * size, 1, -1) for a in (inside, row * width + column))

    pixels = tf.reshape(x, [-1, channels])
    index = tf.range(tf.shape(x)[0])[:, None] * (height * width) + place.astype(np.int32)
    if not inside.all():
        index = tf.where(inside, index, tf.shape(pixels)[0])
        pixels = tf.concat([pixels, tf.zeros([1, channels])], 0)
    return tf.gather(pixels, tf.reshape(index, [size * size, -1]))


def paste(tiles: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    """Undoes `cut(like, TILE)`."""
    count, (height, width) = tf.shape(like)[0], like.shape[1:3]
    down, across = -(-height // TILE), -(-width // TILE)
    row, column = np.indices((height, width), np.int32)
    place, tile = row % TILE * TILE + column % TILE, row // TILE * across + column // TILE
    index = (count * place + tf.range(count)[:, None, None]) * (down * across) + tile
    y = tf.gather(tf.reshape(tiles, [-1, tiles.shape[-1]]), index)
    return tf.ensure_shape(y, [like.shape[0], height, width, tiles.shape[-1]])
