"""The final classifier of the generative baselines: a softmax, fitted anew for each task."""

from keras import ops

from am3_tf.kernels.portable import Tensor

MOMENTUM = 0.9


def spread(features: Tensor, labels: Tensor, counts: Tensor, slots: int) -> Tensor:
    """Features [T, S, D] to [T, N, slots, D]: each class's own, repeated or thinned evenly.

    They are sorted first, so their order makes no difference. An empty class gets any rows.
    """
    labels, size = ops.cast(labels, "int32"), ops.shape(labels)[1]
    order = ops.argsort(features[..., 0], axis=1)
    by_label = ops.argsort(ops.take_along_axis(labels, order, axis=1) * size + ops.arange(size))
    order = ops.take_along_axis(order, by_label, axis=1)
    # One row more, so that there is one to take even with no support.
    rows = ops.pad(
        ops.take_along_axis(features, order[..., None], axis=1), [(0, 0), (0, 1), (0, 0)]
    )
    counts = ops.cast(counts, "int32")
    spare = ops.sum(ops.cast(labels < 0, "int32"), axis=1, keepdims=True)
    starts = spare + ops.cumsum(counts, axis=1) - counts
    at = starts[..., None] + ops.arange(slots) * counts[..., None] // slots
    tasks, ways = ops.shape(counts)
    taken = ops.take_along_axis(rows, ops.reshape(at, (tasks, ways * slots, 1)), axis=1)
    return ops.reshape(taken, (tasks, ways, slots, features.shape[-1]))


def fit_softmax(samples: Tensor, shares: Tensor, steps: int) -> tuple[Tensor, Tensor]:
    """Weights [T, N, D] and biases [T, N], from each class's samples [T, N, M, D].

    `shares` [T, N, M] weigh the samples' cross-entropies, and sum to 1 in a class that competes.
    This is whole-batch descent with momentum, so the result does not depend on any order.
    """
    tasks, ways, count, width = ops.shape(samples)
    competes = ops.sum(shares, axis=-1)[:, None] > 0
    x, weight = ops.reshape(samples, (tasks, -1, width)), ops.reshape(shares, (tasks, -1, 1))
    targets = ops.repeat(ops.eye(ways), count, axis=0)

    def mean(values: Tensor) -> Tensor:
        total = ops.maximum(ops.sum(weight, axis=1, keepdims=True), 1.0)
        return ops.sum(weight * values, axis=1, keepdims=True) / total

    # At a mean square length of 1, a rate of 1 is stable for any features.
    centre = mean(x)
    length = ops.sqrt(mean(ops.sum(ops.square(x - centre), axis=-1, keepdims=True)) + 1e-12)
    x = ops.pad((x - centre) / length, [(0, 0), (0, 0), (0, 1)], constant_values=1.0)

    def descend(_: Tensor, state: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        theta, velocity = state
        logits = ops.where(competes, ops.einsum("tmd,tnd->tmn", x, theta), -1e30)
        gradient = ops.einsum("tmn,tmd->tnd", weight * (ops.softmax(logits) - targets), x)
        velocity = MOMENTUM * velocity - gradient
        return theta + velocity, velocity

    zeros = ops.zeros((tasks, ways, width + 1))
    theta, _ = ops.fori_loop(0, steps, descend, (zeros, zeros))
    weights = theta[..., :-1] / length
    return weights, theta[..., -1] - ops.sum(weights * centre, axis=-1)
