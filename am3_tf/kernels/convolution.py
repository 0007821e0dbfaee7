"""Chooses the way to convolve."""

from collections.abc import Callable

import tensorflow as tf

from am3_tf.kernels import portable, winograd


def conv(x: tf.Tensor, kernel: tf.Tensor, onednn: bool = False, stride: int = 1) -> tf.Tensor:
    """As `portable.conv`."""
    if onednn and stride == 1 and winograd.suits(kernel, x.dtype):
        return winograd.conv(x, tf.convert_to_tensor(kernel))
    return filled(lambda batch: portable.conv(batch, kernel, stride=stride), x)


def filled(function: Callable[[tf.Tensor], tf.Tensor], x: tf.Tensor, least: int = 2) -> tf.Tensor:
    """`function` of pictures x, with blank ones added for the while if there are too few.

    With oneDNN, TensorFlow gives the convolution of an empty batch the wrong shape. Without
    AVX-512, it also runs a batch of one through a reference loop that is hundreds of times slower.
    """
    if (x.shape[0] or 0) >= least:
        return function(x)
    count = tf.shape(x)[0]
    padded = tf.pad(x, [[0, tf.maximum(least - count, 0)], [0, 0], [0, 0], [0, 0]])
    y = function(tf.ensure_shape(padded, [None, *x.shape[1:]]))
    return tf.ensure_shape(y[:count], [x.shape[0], *y.shape[1:]])
