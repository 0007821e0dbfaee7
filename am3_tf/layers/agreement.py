"""What a task's own pictures say about its names. `shown` [T, N] marks classes that have both."""

from keras import ops

from am3_tf.kernels.portable import Tensor
from am3_tf.layers.metric import unit

PRIOR = 0.02  # the weight of the guess that the slope is 1, for features of length 1
SLOPES = (0.01, 2.2)


def pooled(w: Tensor, shown: Tensor, sharpness: float) -> Tensor:
    """Classes with much the same w [T, N, D] share it, so that their pictures tell them apart.

    g knows that a beagle is a dog, but what it says about the breed is mostly noise.
    """
    cosines = ops.matmul(unit(w), ops.swapaxes(unit(w), 1, 2))
    weights = ops.where(shown[:, None], ops.exp(sharpness * (cosines - 1)), 0.0)
    means = ops.matmul(weights, w) / ops.maximum(ops.sum(weights, -1, keepdims=True), 1e-12)
    return ops.where(shown[..., None], means, w)


def slope(w: Tensor, p: Tensor, shown: Tensor) -> Tensor:
    """[T, 1]: the regression of p on w over a task's classes. Misleading names give about 0."""
    share = ops.cast(shown, w.dtype)[..., None]
    count = ops.maximum(ops.sum(share, axis=1, keepdims=True), 1.0)
    centred = share * (w - ops.sum(share * w, axis=1, keepdims=True) / count)
    covariance, variance = (ops.sum(centred * x, axis=(1, 2)) for x in (p, centred))
    return ops.clip((covariance + PRIOR) / (variance + PRIOR), *SLOPES)[:, None]
