"""Muon (Jordan et al., 2024), which pretrains a backbone in far fewer steps than SGD."""

import math
from collections.abc import Sequence

import keras
from keras import ops

from am3_tf.kernels.portable import Tensor

QUINTIC = (3.4445, -4.7750, 2.0315)  # five rounds take singular values to between 0.7 and 1.2
ROUNDS = 5
ADAM_SHARE = 0.25  # of the rate, for all that is not a convolution's kernel


def orthogonal(x: Tensor) -> Tensor:
    """The matrix x with its singular values brought near 1, by Newton-Schulz iteration."""
    if x.shape[0] < x.shape[1]:
        return ops.transpose(orthogonal(ops.transpose(x)))
    # Each round multiplies x by a polynomial in xᵀx, so all of them run on that small square.
    gram = ops.matmul(ops.transpose(x), x)
    bound = ops.sqrt(ops.sum(ops.square(gram))) + 1e-20  # above its greatest eigenvalue
    gram, identity = gram / bound, ops.eye(x.shape[1])
    a, b, c = QUINTIC
    product = None
    for _ in range(ROUNDS):
        factor = a * identity + b * gram + c * ops.matmul(gram, gram)
        product = factor if product is None else ops.matmul(product, factor)
        gram = ops.matmul(factor, ops.matmul(gram, factor))
    return ops.matmul(x, product * ops.rsqrt(bound))


class Muon(keras.Optimizer):
    """Orthogonal steps for convolution kernels, and Adam's steps for the rest.

    Batch norm cancels a kernel's length, so each is held at one per filter instead of being
    decayed. Keras's own Muon gives convolutions to Adam.
    """

    def __init__(self, momentum: float) -> None:
        super().__init__(learning_rate=0.0, name="muon")
        self.momentum = momentum

    def build(self, variables: Sequence[keras.Variable]) -> None:
        if self.built:
            return
        super().build(variables)
        self.means = [self.add_variable_from_reference(v, "mean") for v in variables]
        self.squares = [
            None if len(v.shape) == 4 else self.add_variable_from_reference(v, "square")
            for v in variables
        ]

    def update_step(self, gradient: Tensor, variable: Tensor, learning_rate: Tensor) -> None:
        index = self._get_variable_index(variable)
        mean = gradient + self.momentum * (self.means[index] - gradient)
        self.assign(self.means[index], mean)
        ahead = gradient + self.momentum * (mean - gradient)  # Nesterov's
        if (squares := self.squares[index]) is None:
            filters = variable.shape[-1]
            step = ops.reshape(orthogonal(ops.reshape(ahead, (-1, filters))), variable.shape)
            scale = math.sqrt(filters) * ops.rsqrt(ops.sum(ops.square(variable)))
            self.assign(variable, variable * scale - learning_rate * step)
            return
        square = 0.99 * squares + 0.01 * ops.square(gradient)
        self.assign(squares, square)
        unbiased = square / (1 - 0.99 ** ops.cast(self.iterations + 1, "float32"))
        self.assign_sub(variable, ADAM_SHARE * learning_rate * ahead / (ops.sqrt(unbiased) + 1e-8))
