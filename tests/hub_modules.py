"""Small SavedModels that follow TF Hub's conventions."""

import numpy as np
import tensorflow as tf


def write_image(folder, seed=0):
    """A callable from pixels in [0, 1] to six numbers."""
    module = tf.Module()
    module.kernel = tf.Variable(np.random.default_rng(seed).standard_normal((3, 6), np.float32))
    module.__call__ = tf.function(
        lambda images: tf.reduce_mean(images, (1, 2)) @ module.kernel,
        input_signature=[tf.TensorSpec((None, None, None, 3))],
    )
    tf.saved_model.save(module, str(folder))
    return folder


def write_text(folder, seed=0):
    """Only a signature, from strings to five numbers."""
    module = tf.Module()
    module.table = tf.Variable(np.random.default_rng(seed).standard_normal((999, 5), np.float32))
    encode = tf.function(
        lambda texts: {
            "vectors": tf.gather(module.table, tf.strings.to_hash_bucket_fast(texts, 999))
        },
        input_signature=[tf.TensorSpec((None,), tf.string)],
    )
    tf.saved_model.save(module, str(folder), signatures=encode)
    return folder
