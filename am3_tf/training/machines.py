"""Keeps the machines of one job in step."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import tensorflow as tf

from am3_tf.config.cluster import Cluster
from am3_tf.errors import UserError


def meet(cluster: Cluster, strategy: tf.distribute.Strategy, state: object = None) -> None:
    """Waits for every machine, and refuses to go on unless all have the same `state`."""
    if cluster.size == 1:
        return
    own = zlib.crc32(repr(state).encode())

    @tf.function(autograph=False)
    def total() -> tf.Tensor:
        return strategy.reduce("sum", strategy.run(lambda: tf.constant(own, tf.float64)), None)

    if total() != own * strategy.num_replicas_in_sync:
        raise UserError(
            "The machines differ in their flags, data or checkpoint; "
            "give all the same command, with --run_dir on storage that they share."
        )


@contextmanager
def together(cluster: Cluster) -> Iterator[None]:
    try:
        yield
    except tf.errors.OpError as error:
        if cluster.size == 1 or isinstance(error, tf.errors.ResourceExhaustedError):
            raise
        raise UserError(
            f"The job broke off ({error.message.strip().splitlines()[0][:100]}); "
            "if a machine was lost, run the same command on all of them to resume."
        ) from None
