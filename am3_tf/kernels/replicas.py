"""Dividing a step's pictures among replicas.

Pictures are divided, not tasks, and the shares may differ by one. Each replica embeds its share,
then all of them see every embedding. So a step is the same step on any number of replicas.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def count() -> int:
    context = tf.distribute.get_replica_context()
    return int(context.num_replicas_in_sync) if context else 1


def sum_over_replicas(*values: tf.Tensor) -> list[tf.Tensor]:
    """Carries no gradient.

    The replica context's `all_reduce` does, but each call to it then searches the whole graph,
    which makes tracing quadratic in the graph's size.
    """

    def add(strategy: tf.distribute.Strategy, *parts: Any) -> Any:
        return strategy.extended.batch_reduce_to("sum", [(part, part) for part in parts])

    totals = tf.distribute.get_replica_context().merge_call(add, args=values)
    return [tf.stop_gradient(total) for total in totals]


@tf.custom_gradient
def joint_sum(x: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], list[tf.Tensor]]]:
    """The gradient of a sum over replicas is a sum over replicas."""
    return sum_over_replicas(x)[0], sum_over_replicas


def share(total: int) -> tuple[int, int]:
    """Where this replica's rows start and end."""
    replica = int(tf.get_static_value(tf.distribute.get_replica_context().replica_id_in_sync_group))
    return total * replica // count(), total * (replica + 1) // count()


def own_rows(x: tf.Tensor) -> tf.Tensor:
    return x if count() == 1 else x[slice(*share(x.shape[0]))]


def all_rows(x: tf.Tensor, total: int) -> tf.Tensor:
    """Undoes `own_rows` for a matrix."""
    if count() == 1:
        return x
    # Not all_gather: its gradient assumes equal shares.
    start, end = share(total)
    return joint_sum(tf.pad(x, [[start, total - end], [0, 0]]))
