"""One traced update of one objective, on every replica."""

import math
from collections.abc import Callable, Iterator, Sequence

import keras
import tensorflow as tf

from am3_tf.data.pipeline import Batch
from am3_tf.methods.base import Metrics, Objective
from am3_tf.training.loss_scale import LossScale


def penalty(variables: list[keras.Variable]) -> tf.Tensor:
    return tf.add_n([0.0, *(v.regularizer(v) for v in variables if v.regularizer)])


class Update:
    """Call it with a batch, a seed and a learning rate. Make it in the strategy's scope."""

    def __init__(
        self, objective: Objective, strategy: tf.distribute.Strategy, scale: LossScale | None = None
    ) -> None:
        self.objective, self.strategy, self.scale = objective, strategy, scale
        # Checkpoints number the optimizer's state, so its order must not depend on Keras.
        self.variables = sorted(objective.variables, key=lambda variable: variable.path)
        objective.optimizer.build(self.variables)
        # No jit_compile: XLA cannot hold the exchanges between replicas.
        self.traced = tf.function(self.on_all_replicas, autograph=False, jit_compile=False)
        self.looped: Callable[..., Metrics] | None = None

    def __call__(self, batch: Batch, seed: tuple[int, int], rate: float) -> dict[str, float]:
        return checked(self.traced(batch, tf.constant(seed), tf.constant(rate)))

    def several(
        self, batches: Sequence[Batch], seeds: Sequence[tuple[int, int]], rates: Sequence[float]
    ) -> list[dict[str, float]]:
        """As a call for each, but in one, so that a GPU does not wait for Python between them."""
        stacked = tf.nest.map_structure(lambda *parts: tf.stack(parts), *batches)
        inputs = stacked, tf.constant(seeds), tf.constant(rates)
        if self.looped is None:
            one = self.traced.get_concrete_function(*tf.nest.map_structure(lambda x: x[0], inputs))
            dtypes = {name: value.dtype for name, value in one.structured_outputs.items()}
            specs = tf.nest.map_structure(
                lambda x: tf.TensorSpec((None, *x.shape[1:]), x.dtype), inputs
            )
            self.looped = tf.function(
                lambda *steps: tf.map_fn(
                    lambda step: one(*step),
                    steps,
                    fn_output_signature=dtypes,
                    parallel_iterations=1,
                ),
                input_signature=specs,
                autograph=False,
            )
        metrics = {name: values.numpy() for name, values in self.looped(*inputs).items()}
        return [checked({name: row[i] for name, row in metrics.items()}) for i in range(len(seeds))]

    def state(self) -> Iterator[tuple[str, keras.Variable]]:
        for i, variable in enumerate(self.objective.optimizer.variables):
            yield f"optimizer/{self.objective.name}/{i}", variable

    def on_all_replicas(self, batch: Batch, seed: tf.Tensor, rate: tf.Tensor) -> Metrics:
        self.objective.optimizer.learning_rate.assign(rate)
        metrics = self.strategy.run(self.on_replica, (batch, seed))
        first: Metrics = self.strategy.experimental_local_results(metrics)[0]
        if self.scale:
            self.scale.adjust(first["overflow"])
        return first

    def on_replica(self, batch: Batch, seed: tf.Tensor) -> Metrics:
        with tf.GradientTape() as tape:
            metrics = self.objective.loss(batch, seed)
            metrics["penalty"] = penalty(self.variables)
            # Every replica has the whole loss, and the optimizer sums their gradients.
            part = (metrics["loss"] + metrics["penalty"]) / self.strategy.num_replicas_in_sync
            if self.scale:
                part *= tf.convert_to_tensor(self.scale.scale)
        # Stopped, or tracing the optimizer's sum searches every replica's graph for variables.
        gradients = [tf.stop_gradient(g) for g in tape.gradient(part, self.variables)]
        if self.scale:
            gradients, metrics["overflow"] = self.scale.unscaled(gradients)
        self.objective.optimizer.apply(gradients, self.variables)
        return metrics


def checked(metrics: Metrics) -> dict[str, float]:
    values = {name: float(value) for name, value in metrics.items()}
    if not math.isfinite(values["loss"]):
        raise FloatingPointError(values)
    return values
