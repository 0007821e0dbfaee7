"""Training-mode batch norm for pictures: the fused op on one replica, synchronized on several."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from am3_tf.kernels import replicas
from am3_tf.kernels.portable import Normal


def normalize_pictures(
    x: tf.Tensor, gamma: Any, beta: Any, epsilon: float
) -> tuple[Normal, tf.Tensor, tf.Tensor]:
    """As `portable.normalize`, with statistics over the rows of every replica."""
    gamma, beta = tf.convert_to_tensor(gamma), tf.convert_to_tensor(beta)
    rows = tf.cast(tf.reduce_prod(tf.shape(x)[:-1]), tf.float32)
    if replicas.count() == 1:
        y, mean, unbiased = tf.compat.v1.nn.fused_batch_norm(x, gamma, beta, epsilon=epsilon)
        scale = gamma * tf.math.rsqrt(unbiased * (1 - 1 / rows) + epsilon)
        return Normal.of(y, x, scale, mean, beta), mean, unbiased

    exact = tf.cast(tf.stop_gradient(x), tf.float32)
    total, count = replicas.sum_over_replicas(total_of(exact), rows)
    mean = total / count
    (squares,) = replicas.sum_over_replicas(total_of(tf.math.squared_difference(exact, mean)))
    inverse_std = tf.math.rsqrt(squares / count + epsilon)
    y = synchronized(x, gamma, beta, mean, inverse_std, count)
    unbiased = squares / tf.maximum(count - 1, 1)
    return Normal.of(y, x, gamma * inverse_std, mean, beta), mean, unbiased


def total_of(x: tf.Tensor) -> tf.Tensor:
    # Picture by picture first: one running float32 sum of a million terms loses digits.
    return tf.reduce_sum(tf.reduce_sum(x, (1, 2)), 0)


@tf.custom_gradient
def synchronized(
    x: tf.Tensor,
    gamma: tf.Tensor,
    beta: tf.Tensor,
    mean: tf.Tensor,
    inverse_std: tf.Tensor,
    count: tf.Tensor,
) -> tuple[tf.Tensor, Callable[[tf.Tensor], Any]]:
    """Written out so that the backward pass keeps x alone, and needs one exchange."""

    def gradient(dy: tf.Tensor) -> Any:
        dy = tf.cast(dy, tf.float32)
        with tf.control_dependencies([dy]):  # or it is computed early and kept
            normal = (tf.cast(tf.identity(x), tf.float32) - mean) * inverse_std
        d_gamma, d_beta = total_of(dy * normal), total_of(dy)
        slope, shift = replicas.sum_over_replicas(d_gamma / count, d_beta / count)
        dx = (dy - shift - normal * slope) * (gamma * inverse_std)
        return tf.cast(dx, x.dtype), d_gamma, d_beta, None, None, None

    y = (tf.cast(x, tf.float32) - mean) * (gamma * inverse_std) + beta
    return tf.cast(y, x.dtype), gradient
