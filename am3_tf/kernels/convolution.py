"""Chooses the way to convolve."""

import tensorflow as tf

from am3_tf.kernels import portable, winograd


def conv(x: tf.Tensor, kernel: tf.Tensor, onednn: bool = False, stride: int = 1) -> tf.Tensor:
    """As `portable.conv`."""
    if onednn and stride == 1 and winograd.suits(kernel, x.dtype):
        return winograd.conv(x, tf.convert_to_tensor(kernel))
    if (x.shape[0] or 0) >= 2:
        return portable.conv(x, kernel, stride=stride)
    # With oneDNN, TensorFlow runs a batch of one through a reference loop that is hundreds of
    # times slower, and gives an empty batch the wrong shape.
    count = tf.shape(x)[0]
    padded = tf.pad(x, [[0, tf.maximum(2 - count, 0)], [0, 0], [0, 0], [0, 0]])
    y = portable.conv(tf.ensure_shape(padded, [None, *x.shape[1:]]), kernel, stride=stride)
    return tf.ensure_shape(y[:count], [x.shape[0], *y.shape[1:]])
