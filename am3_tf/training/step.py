"""One traced update of one objective, on every replica."""

import math
from collections.abc import Iterator

import keras
import tensorflow as tf

from am3_tf.data.pipeline import Batch
from am3_tf.methods.base import Metrics, Objective


def penalty(variables: list[keras.Variable]) -> tf.Tensor:
    return tf.add_n([0.0, *(v.regularizer(v) for v in variables if v.regularizer)])


class Update:
    """Call it with a batch, a seed and a learning rate. Make it in the strategy's scope."""

    def __init__(self, objective: Objective, strategy: tf.distribute.Strategy) -> None:
        self.objective, self.strategy = objective, strategy
        # Checkpoints number the optimizer's state, so its order must not depend on Keras.
        self.variables = sorted(objective.variables, key=lambda variable: variable.path)
        objective.optimizer.build(self.variables)
        # No jit_compile: XLA cannot hold the exchanges between replicas.
        self.traced = tf.function(self.on_all_replicas, autograph=False, jit_compile=False)

    def __call__(self, batch: Batch, seed: tuple[int, int], rate: float) -> dict[str, float]:
        metrics = self.traced(batch, tf.constant(seed), tf.constant(rate))
        values = {name: float(value) for name, value in metrics.items()}
        if not math.isfinite(values["loss"]):
            raise FloatingPointError(values)
        return values

    def state(self) -> Iterator[tuple[str, keras.Variable]]:
        for i, variable in enumerate(self.objective.optimizer.variables):
            yield f"optimizer/{self.objective.name}/{i}", variable

    def on_all_replicas(self, batch: Batch, seed: tf.Tensor, rate: tf.Tensor) -> Metrics:
        self.objective.optimizer.learning_rate.assign(rate)
        metrics = self.strategy.run(self.on_replica, (batch, seed))
        first: Metrics = self.strategy.experimental_local_results(metrics)[0]
        return first

    def on_replica(self, batch: Batch, seed: tf.Tensor) -> Metrics:
        with tf.GradientTape() as tape:
            metrics = self.objective.loss(batch, seed)
            metrics["penalty"] = penalty(self.variables)
            # Every replica has the whole loss, and the optimizer sums their gradients.
            part = (metrics["loss"] + metrics["penalty"]) / self.strategy.num_replicas_in_sync
        # Stopped, or tracing the optimizer's sum searches every replica's graph for variables.
        gradients = [tf.stop_gradient(g) for g in tape.gradient(part, self.variables)]
        self.objective.optimizer.apply(gradients, self.variables)
        return metrics
