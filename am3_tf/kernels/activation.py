"""Swish with what precedes it as one pass over memory, forwards and backwards, through XLA."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from am3_tf.kernels import portable
from am3_tf.kernels.portable import Normal

compiled = tf.function(jit_compile=True, autograph=False)


def activate(x: Any, scales: list[tf.Tensor], shifts: list[Any], fuse: bool = False) -> tf.Tensor:
    """As `portable.activate`. Fused, it remakes each `Normal`'s y, so that no y is kept."""
    if not fuse:
        return portable.activate(x, scales, shifts)
    terms = [x, *scales, *shifts]
    # Stopped, or the tape would have the forward pass write out its intermediate values.
    recipes = [
        tf.nest.map_structure(tf.stop_gradient, t[1:] if isinstance(t, Normal) else t)
        for t in terms
    ]

    @tf.custom_gradient
    def fused(*values: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], Any]]:
        y = forward(recipes, len(scales), values[0].dtype)
        return y, lambda dy: backward(recipes, len(scales), dy)

    return fused(*map(portable.value, terms))


def remade(recipe: Any) -> tf.Tensor:
    if not isinstance(recipe, tuple):
        return tf.cast(recipe, tf.float32)
    x, scale, shift = recipe
    return tf.cast(x, tf.float32) * scale + shift


def swish(terms: list[tf.Tensor], scales: int) -> tf.Tensor:
    half = portable.affine(terms[0], terms[1 : 1 + scales], terms[1 + scales :]) / 2
    return half * (1 + tf.tanh(half))  # XLA's tanh is quicker than its sigmoid


@compiled
def forward(recipes: list[Any], scales: int, dtype: tf.DType) -> tf.Tensor:
    return tf.cast(swish([*map(remade, recipes)], scales), dtype)


@compiled
def backward(recipes: list[Any], scales: int, dy: tf.Tensor) -> list[tf.Tensor]:
    terms = [*map(remade, recipes)]
    with tf.GradientTape() as tape:
        tape.watch(terms)
        y = swish(terms, scales)
    return [tf.cast(g, dy.dtype) for g in tape.gradient(y, terms, tf.cast(dy, tf.float32))]
