"""Prototypes and distances."""

from keras import ops

from am3_tf.kernels.portable import Tensor


def class_means(features: Tensor, labels: Tensor, ways: Tensor) -> tuple[Tensor, Tensor]:
    """Features [T, S, D] to means [T, N, D] and counts [T, N]. An empty class has mean 0."""
    member = ops.cast(ops.equal(labels[:, None, :], ops.arange(ways)[:, None]), features.dtype)
    counts = ops.sum(member, axis=-1)
    return ops.matmul(member, features) / ops.maximum(counts, 1.0)[..., None], counts


def distances(queries: Tensor, prototypes: Tensor) -> Tensor:
    """Euclidean, not squared: [T, Q, D] and [T, N, D] to [T, Q, N].

    Prototypes [T, Q, N, D] are each query's own.
    """
    shared = len(prototypes.shape) == 3
    gaps = queries[:, :, None] - (prototypes[:, None] if shared else prototypes)
    squares = ops.sum(ops.square(gaps), axis=-1)
    return ops.sqrt(ops.maximum(squares, 1e-12))  # the root has no gradient at 0


def unit(x: Tensor) -> Tensor:
    """Rows of length 1. A row of zeros stays so."""
    return x * ops.rsqrt(ops.maximum(ops.sum(ops.square(x), axis=-1, keepdims=True), 1e-12))
