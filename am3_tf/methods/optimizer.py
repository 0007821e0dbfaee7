"""The paper's optimizer."""

import keras
from keras import ops

from am3_tf import kernels
from am3_tf.config.train import TrainConfig
from am3_tf.kernels.portable import Tensor


class ClippedSGD(keras.optimizers.SGD):
    """SGD with momentum that clips each gradient tensor after the replicas' parts are summed.

    Keras's own `clipnorm` clips the parts, so its update depends on the number of replicas.
    """

    def __init__(self, config: TrainConfig) -> None:
        super().__init__(config.learning_rate, config.momentum, name="sgd")
        self.limit = config.clip_norm

    def update_step(self, gradient: Tensor, variable: Tensor, learning_rate: Tensor) -> None:
        norm = ops.sqrt(2 * kernels.half_square(gradient))
        rate = learning_rate * (self.limit / ops.maximum(norm, self.limit))
        if self.momentum:
            velocity = self.momentums[self._get_variable_index(variable)]
            kernels.momentum_step(variable, velocity, gradient, rate, self.momentum)
        else:
            super().update_step(gradient, variable, rate)
