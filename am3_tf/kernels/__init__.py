"""The few operations that have a faster or replica-aware form in TensorFlow.

Layers use `keras.ops` for everything else, so they also run on Keras's other backends.
"""

import keras

if keras.backend.backend() == "tensorflow":
    # keras.random takes no tensor as its seed on this backend.
    from tensorflow.random import stateless_normal as normal
    from tensorflow.random import stateless_uniform as uniform

    from am3_tf.kernels.activation import activate
    from am3_tf.kernels.batch_norm import normalize_pictures
    from am3_tf.kernels.convolution import conv, filled
    from am3_tf.kernels.replicas import all_rows, own_rows
    from am3_tf.kernels.updates import half_square, momentum_step
else:
    from am3_tf.kernels.portable import (
        activate,
        all_rows,
        conv,
        filled,
        half_square,
        momentum_step,
        normal,
        own_rows,
        uniform,
    )
    from am3_tf.kernels.portable import normalize as normalize_pictures

__all__ = [
    "activate",
    "all_rows",
    "conv",
    "filled",
    "half_square",
    "momentum_step",
    "normal",
    "normalize_pictures",
    "own_rows",
    "uniform",
]
