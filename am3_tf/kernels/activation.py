"""Swish with what precedes it as one pass over memory, forwards and backwards, through XLA."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from am3_tf.kernels import portable

compiled = tf.function(jit_compile=True, autograph=False)


def activate(
    x: tf.Tensor, scales: list[tf.Tensor], shifts: list[tf.Tensor], fuse: bool = False
) -> tf.Tensor:
    """As `portable.activate`."""
    return (fused if fuse else portable.activate)(x, scales, shifts)


@tf.custom_gradient
def fused(*inputs: Any) -> tuple[tf.Tensor, Callable[[tf.Tensor], Any]]:
    # Stopped, or the tape would have the forward pass write out its intermediate values.
    y = forward(tf.nest.map_structure(tf.stop_gradient, inputs))
    return y, lambda dy: backward(inputs, dy)


def in_float32(inputs: Any) -> tf.Tensor:
    exact = tf.nest.map_structure(lambda x: tf.cast(x, tf.float32), inputs)
    return tf.cast(portable.activate(*exact), inputs[0].dtype)


forward = compiled(in_float32)


@compiled
def backward(inputs: Any, dy: tf.Tensor) -> Any:
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        y = in_float32(inputs)
    return tape.gradient(y, inputs, dy)
