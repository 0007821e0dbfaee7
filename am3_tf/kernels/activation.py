"""Swish with what precedes it as one pass over memory, forwards and backwards, through XLA.

The backward pass remakes each batch norm's result, and what was pooled, so neither is kept.
"""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from am3_tf.kernels import portable
from am3_tf.kernels.portable import Normal

compiled = tf.function(jit_compile=True, autograph=False)

Tensors = Sequence[tf.Tensor]
Recipes = Sequence[Tensors]  # each a `Normal` without its y


def activate(paths: Sequence[Any], pair: Tensors, pool: int = 1, fuse: bool = False) -> tf.Tensor:
    """As `portable.activate`. To `fuse`, every path must be a `Normal`."""
    return fused(paths, pair, pool) if fuse else portable.activate(paths, pair, pool)


def fused(paths: Sequence[Normal], pair: Tensors, pool: int) -> tf.Tensor:
    # Stopped, or the tape would have the forward pass write out its intermediate values.
    inputs = tf.nest.map_structure(tf.stop_gradient, ([path[1:] for path in paths], pair))

    def gradient(dy: tf.Tensor) -> Tensors:
        if pool > 1:
            with tf.control_dependencies([dy]):  # or it is computed early and kept
                y = forward(*tf.nest.map_structure(tf.identity, inputs))
            with tf.GradientTape() as tape:
                tape.watch(y)
                pooled = portable.max_pool(y, pool)
            dy = tape.gradient(pooled, y, dy)
        dz = backward(*inputs, dy)
        if not pair:
            return [dz] * len(paths)
        dx, d_scale = through_scale(inputs[0][0], inputs[1][0], dz)
        return [dx, *[dz] * (len(paths) - 1), per_picture(d_scale), per_picture(dz)]

    @tf.custom_gradient
    def function(*_: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], Tensors]]:
        return portable.max_pool(forward(*inputs), pool), gradient

    return function(*(path.y for path in paths), *pair)


def exact(x: tf.Tensor) -> tf.Tensor:
    return tf.cast(x, tf.float32)


def remade(x: tf.Tensor, scale: tf.Tensor, shift: tf.Tensor) -> tf.Tensor:
    return exact(x) * scale + shift


def with_sigmoid(recipes: Recipes, pair: Tensors) -> tuple[tf.Tensor, tf.Tensor]:
    z = portable.joined([remade(*recipe) for recipe in recipes], [*map(exact, pair)])
    return z, (1 + tf.tanh(z / 2)) / 2  # XLA's tanh is quicker than its sigmoid


@compiled
def forward(recipes: Recipes, pair: Tensors) -> tf.Tensor:
    z, sigmoid = with_sigmoid(recipes, pair)
    return tf.cast(z * sigmoid, recipes[0][0].dtype)


@compiled
def backward(recipes: Recipes, pair: Tensors, dy: tf.Tensor) -> tf.Tensor:
    """One result, because for several XLA writes out what they share, in float32."""
    z, sigmoid = with_sigmoid(recipes, pair)
    return tf.cast(exact(dy) * sigmoid * (1 + z * (1 - sigmoid)), dy.dtype)


@compiled
def through_scale(recipe: Tensors, scale: tf.Tensor, dz: tf.Tensor) -> Tensors:
    return dz * scale, tf.cast(exact(dz) * remade(*recipe), dz.dtype)


def per_picture(x: tf.Tensor) -> tf.Tensor:
    """Sums [B, H, W, C] to [B, 1, 1, C]. A product adds in float32 with no copy; a sum does not."""
    _, height, width, channels = x.shape
    pixels = tf.reshape(x, [-1, height * width, channels])
    return tf.matmul(tf.ones([1, 1, height * width], x.dtype), pixels)[:, None]
