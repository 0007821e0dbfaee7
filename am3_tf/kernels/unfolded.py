"""3x3 convolution whose kernel's gradient is a matrix product, for bfloat16 on a CPU.

On small, wide feature maps, oneDNN's own takes up to three times as long as the forward pass.
"""

from collections.abc import Callable

import tensorflow as tf

from am3_tf.kernels import tiles

SIDES = range(2, 9)
MIN_FILTERS = 192  # below this, copying the pixels costs more than it saves


def suits(x: tf.Tensor, kernel: tf.Tensor) -> bool:
    small = all(side in SIDES for side in x.shape[1:3])
    return bool(small and kernel.shape[:2] == (3, 3) and kernel.shape[3] >= MIN_FILTERS)


@tf.custom_gradient
def conv(
    x: tf.Tensor, kernel: tf.Tensor
) -> tuple[tf.Tensor, Callable[[tf.Tensor], tuple[tf.Tensor, tf.Tensor]]]:
    def gradient(dy: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.control_dependencies([dy]):  # or these are copied early and kept
            pixels, _ = tiles.gather(tf.identity(x), tile=1, margin=1)
        d_taps = tf.matmul(pixels, tf.reshape(dy, [1, -1, dy.shape[-1]]), transpose_a=True)
        dx = tf.nn.conv2d_transpose(dy, kernel, tf.shape(x), 1, "SAME")
        return dx, tf.reshape(d_taps, kernel.shape)

    return tf.nn.conv2d(x, kernel, 1, "SAME"), gradient
