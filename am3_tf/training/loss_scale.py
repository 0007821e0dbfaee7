"""Dynamic loss scaling, without which small gradients vanish in float16.

Not Keras's LossScaleOptimizer: that looks for an overflow on the first replica alone.
"""

import keras
import tensorflow as tf

from am3_tf.kernels import replicas

FIRST, GROWTH_STEPS = 2.0**15, 2000  # TensorFlow's own defaults


class LossScale:
    """Halves at each overflow, and doubles over 2,000 steps without one."""

    def __init__(self) -> None:
        self.scale = keras.Variable(FIRST, dtype="float32", trainable=False, name="loss_scale")

    def unscaled(self, gradients: list[tf.Tensor]) -> tuple[list[tf.Tensor], tf.Tensor]:
        """With 1 if they overflowed on any replica, in which case they are all zeros."""
        finite = tf.reduce_all([tf.reduce_all(tf.math.is_finite(g)) for g in gradients])
        overflows = tf.cast(~finite, tf.float32)
        if replicas.count() > 1:
            (overflows,) = replicas.sum_over_replicas(overflows)
        scale = tf.convert_to_tensor(self.scale)
        return [tf.where(overflows > 0, 0.0, g / scale) for g in gradients], tf.sign(overflows)

    def adjust(self, overflowed: tf.Tensor) -> None:
        self.scale.assign(self.scale * tf.where(overflowed > 0, 0.5, 2 ** (1 / GROWTH_STEPS)))
