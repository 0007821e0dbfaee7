"""The work on whole weights, which is bound by memory, in TensorFlow's one-pass operations."""

import keras
import tensorflow as tf


def half_square(x: tf.Tensor) -> tf.Tensor:
    return tf.nn.l2_loss(x)


def momentum_step(
    variable: tf.Variable,
    velocity: keras.Variable,
    gradient: tf.Tensor,
    rate: tf.Tensor,
    momentum: float,
) -> None:
    tf.raw_ops.ResourceApplyKerasMomentum(
        var=variable.handle, accum=velocity.value.handle, lr=rate, grad=gradient, momentum=momentum
    )
