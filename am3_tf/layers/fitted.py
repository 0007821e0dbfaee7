"""The fast recipe's layers over frozen features. Two are fitted in closed form."""

from typing import Any

import keras
import numpy as np
from keras import ops

from am3_tf.kernels.portable import Tensor
from am3_tf.layers import agreement
from am3_tf.layers.metric import unit
from am3_tf.layers.normalized import Shape
from am3_tf.layers.semantic import mixed

CONSTANT = 10.0  # added to the kernel: an intercept that is hardly penalized


def as_array(x: Tensor) -> np.ndarray:
    return np.asarray(ops.convert_to_numpy(x), np.float64)


class FeatureSpace(keras.layers.Layer):
    """Features [..., D] to unit vectors: square roots if `root`, centred, and partly whitened.

    With C the covariance within classes and c its mean eigenvalue, the matrix is
    (I + whitening · C / c)^(−1/2).
    """

    def __init__(self, whitening: float, root: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.whitening, self.root = whitening, root

    def rooted(self, x: Tensor) -> Tensor:
        return ops.sign(x) * ops.sqrt(ops.abs(x)) if self.root else x

    def build(self, input_shape: Shape) -> None:
        width = input_shape[-1]
        self.centre = self.add_weight((width,), "zeros", trainable=False, name="centre")
        self.matrix = self.add_weight((width, width), "identity", trainable=False, name="matrix")

    def fit(self, classes: list[np.ndarray]) -> None:
        """From each training class's features [M, D]."""
        means, covariance = [], np.zeros(self.matrix.shape)
        for features in classes:
            roots = as_array(self.rooted(ops.convert_to_tensor(features)))
            means.append(roots.mean(0))
            covariance += np.cov(roots.T, bias=True)
        values, axes = np.linalg.eigh(covariance)
        gains = (1 + self.whitening * values / max(values.mean(), 1e-12)) ** -0.5
        self.centre.assign(np.mean(means, 0))
        self.matrix.assign((axes * gains) @ axes.T)

    def call(self, x: Tensor) -> Tensor:
        return unit(ops.matmul(self.rooted(x) - self.centre, self.matrix))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "whitening": self.whitening, "root": self.root}


class RidgeTransform(keras.layers.Layer):
    """g as kernel ridge regression on the training classes: [T, N, E] to [T, N, width].

    A class unlike all of them gets a short w. In training, each class gets the w of a fit that
    left it out, so that h learns how good a guess is for a new class.
    """

    def __init__(
        self, width: int, classes: int, ridge: float, sharpness: float, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.width, self.classes, self.ridge, self.sharpness = width, classes, ridge, sharpness

    def build(self, input_shape: Shape) -> None:
        def table(name: str, *shape: int | None) -> keras.Variable:
            return self.add_weight(shape, "zeros", trainable=False, name=name)

        self.centre = table("centre", input_shape[-1])
        self.anchors = table("anchors", self.classes, input_shape[-1])
        self.coefficients = table("coefficients", self.classes, self.width)
        self.held_out = table("held_out", self.classes, self.width)

    def similarities(self, semantics: Tensor) -> Tensor:
        cosines = ops.matmul(unit(unit(semantics) - self.centre), ops.transpose(self.anchors))
        return ops.exp(self.sharpness * (cosines - 1))

    def fit(self, semantics: np.ndarray, means: np.ndarray) -> None:
        """From the training classes' vectors [C, E] and mean features [C, width]."""
        self.centre.assign(ops.mean(unit(semantics), axis=0))
        self.anchors.assign(unit(unit(semantics) - self.centre))
        kernel = as_array(self.similarities(semantics)) + CONSTANT
        inverse = np.linalg.inv(kernel + self.ridge * np.eye(self.classes))
        coefficients = inverse @ means
        self.coefficients.assign(coefficients)
        self.held_out.assign(means - coefficients / np.diag(inverse)[:, None])

    def call(self, semantics: Tensor, training: bool = False) -> Tensor:
        similarities = self.similarities(semantics)
        if training:
            return ops.take(self.held_out, ops.argmax(similarities, axis=-1), axis=0)
        return ops.matmul(similarities + CONSTANT, self.coefficients)

    def get_config(self) -> dict[str, Any]:
        names = ("width", "classes", "ridge", "sharpness")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}


class ShotMixture(keras.layers.Layer):
    """As `AdaptiveMixture`, with h = a + b·log(count) + c·‖w‖, less `offset` outside training.

    b starts at 1, which is Bayes's rule for the mean of `count` noisy pictures. `sharpness` and
    `power` turn on the two uses of the task's other classes in `agreement`, for `named` [T, N].
    """

    def __init__(
        self, offset: float, sharpness: float = 0.0, power: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.offset, self.sharpness, self.power = offset, sharpness, power

    def build(self, w_shape: Shape) -> None:
        start = keras.initializers.Constant([-1.0, 1.0, 0.0])
        self.h = self.add_weight((3,), start, name="h")

    def call(
        self, w: Tensor, p: Tensor, counts: Tensor, named: Tensor = None, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        a, b, c = ops.unstack(self.h)
        h = a + b * ops.log(ops.maximum(counts, 1.0)) + c * ops.norm(w, axis=-1)
        shown = counts > 0 if named is None else ops.logical_and(counts > 0, named)
        if self.power:
            h -= self.power * ops.log(agreement.slope(w, p, shown))
        if self.sharpness:
            w = agreement.pooled(w, shown, self.sharpness)
        return mixed(ops.sigmoid(h if training else h - self.offset)[..., None], w, p, counts)

    def get_config(self) -> dict[str, Any]:
        names = ("offset", "sharpness", "power")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}
