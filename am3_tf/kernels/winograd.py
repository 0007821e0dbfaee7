"""3x3 convolution by Winograd's minimal filtering, for float32 on a CPU.

A 4x4 tile of outputs takes 36 multiplications for each pair of channels instead of 144, and
every stage is one large matrix product. Tiles are laid out [place in tile, tile, channel].
"""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from am3_tf.kernels.tiles import gather

TILES = (4, 3, 2)
MIN_CHANNELS = 64  # below this, the transforms cost more than they save
POINTS = (0, 2 / 3, -2 / 3, 3 / 2, -3 / 2)  # of like size, which keeps rounding errors small


def powers(count: int, tile: int) -> np.ndarray:
    """Evaluates a polynomial in two variables at tile + 1 of POINTS and at infinity."""
    line = np.vstack([np.vander(POINTS[: tile + 1], count, increasing=True), np.eye(count)[-1]])
    return np.kron(line, line)


def suits(kernel: tf.Tensor) -> bool:
    return bool(kernel.shape[:2] == (3, 3) and min(kernel.shape[2:]) >= MIN_CHANNELS)


@tf.custom_gradient
def conv(
    x: tf.Tensor, kernel: tf.Tensor
) -> tuple[tf.Tensor, Callable[[tf.Tensor], tuple[tf.Tensor, tf.Tensor]]]:
    taps = tf.reshape(kernel, [9, *kernel.shape[2:]])
    # Smaller tiles take fewer multiplications where large ones would hang over the edge.
    tile = min(TILES, key=lambda side: -(-max(x.shape[1:3]) // side) * (side + 2))
    a, g, b = powers(tile, tile), powers(3, tile), np.linalg.inv(powers(tile + 2, tile))

    def gradient(dy: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        # Both gradients are correlations with dy, so they share its transform.
        patches, flipped = cut(b.T, dy, tile, margin=1), g[:, ::-1]
        with tf.control_dependencies([dy]):  # or these are computed early and kept
            filters = transform(flipped, tf.identity(taps))
            tiles = cut(a, tf.identity(x), tile, margin=0)
        d_taps = transform(flipped.T, tf.matmul(tiles, patches, transpose_a=True))
        with tf.control_dependencies([d_taps]):  # frees the tiles before going on
            product = tf.matmul(patches, filters, transpose_b=True)
        return paste(transform(a.T, product), x, tile), tf.reshape(d_taps, kernel.shape)

    product = tf.matmul(cut(b.T, x, tile, margin=1), transform(g, taps))
    return paste(transform(a.T, product), x, tile), gradient


def transform(matrix: np.ndarray, x: tf.Tensor) -> tf.Tensor:
    """Multiplies the first axis of x by `matrix`."""
    product = tf.matmul(matrix.astype(np.float32), tf.reshape(x, [matrix.shape[1], -1]))
    return tf.reshape(product, [len(matrix), -1, x.shape[-1]])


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
