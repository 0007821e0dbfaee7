"""Cuts pictures into the overlapping tiles that turn a convolution into matrix products."""

import numpy as np
import tensorflow as tf


def gather(x: tf.Tensor, tile: int, margin: int) -> tuple[tf.Tensor, np.ndarray]:
    """Each tile with `margin` pixels round it, and zeros beyond the edge.

    Returns them as [place in tile, tile, channel], and a mask of the places that this holds:
    one that is beyond the edge in every tile is left out.
    """
    _, height, width, channels = x.shape
    reach = np.arange(-margin, tile + margin)
    row = np.add.outer(reach, np.arange(0, height, tile))[:, None, :, None]
    column = np.add.outer(reach, np.arange(0, width, tile))[None, :, None, :]
    inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
    inside, place = (a.reshape(len(reach) ** 2, 1, -1) for a in (inside, row * width + column))
    used = inside.any((1, 2))
    inside, place = inside[used], place[used]

    pixels = tf.reshape(x, [-1, channels])
    index = tf.range(tf.shape(x)[0])[:, None] * (height * width) + place.astype(np.int32)
    if not inside.all():
        index = tf.where(inside, index, tf.shape(pixels)[0])
        pixels = tf.concat([pixels, tf.zeros([1, channels], x.dtype)], 0)
    return tf.gather(pixels, tf.reshape(index, [len(place), -1])), used
