"""A SavedModel that classifies queries given any support set."""

import dataclasses
from pathlib import Path

import keras
import tensorflow as tf

from am3_tf import storage
from am3_tf.methods.base import Method
from am3_tf.serving.layout import ABOUT, FORMAT_VERSION
from am3_tf.training.run import Run


def fit(pictures: tf.Tensor, size: int) -> tf.Tensor:
    """The crop and resize of `inputs.pictures`, as graph operations."""
    height, width = tf.shape(pictures)[1], tf.shape(pictures)[2]
    side = tf.minimum(height, width)

    def resized() -> tf.Tensor:
        top, left = height // 2 - side // 2, width // 2 - side // 2
        square = pictures[:, top : top + side, left : left + side]
        smooth = tf.image.resize(square, (size, size), antialias=True)
        return tf.saturate_cast(tf.round(smooth), tf.uint8)

    ready = (tf.size(pictures) == 0) | ((height == size) & (width == size))
    fitted = tf.cond(ready, lambda: tf.reshape(pictures, (-1, size, size, 3)), resized)
    return tf.ensure_shape(fitted, (None, size, size, 3))


def write(method: Method, run: Run, step: int, folder: Path) -> None:
    size = run.pictures.size

    def serve(
        support: tf.Tensor, support_labels: tf.Tensor, semantics: tf.Tensor, queries: tf.Tensor
    ) -> dict[str, tf.Tensor]:
        in_range = (support_labels >= 0) & (support_labels < tf.shape(semantics)[0])
        matched = tf.size(support_labels) == tf.shape(support)[0]
        rule = "support_labels must give each support picture its row of semantics, from 0"
        with tf.control_dependencies([tf.Assert(matched & tf.reduce_all(in_range), [rule])]):
            task = {
                "support": fit(support, size)[None],
                "support_labels": support_labels[None],
                "semantics": semantics[None],
                "queries": fit(queries, size)[None],
            }
        logits, description = method.classify(task, training=False)
        return {
            "logits": logits[0],
            "probabilities": tf.nn.softmax(logits[0]),
            "labels": tf.argmax(logits[0], -1, tf.int32),
            "lambda": description.mix[0],
        }

    archive = keras.export.ExportArchive()
    archive.track(method)
    signature = [
        tf.TensorSpec((None, None, None, 3), tf.uint8, "support"),
        tf.TensorSpec((None,), tf.int32, "support_labels"),
        tf.TensorSpec((None, run.semantics.width), tf.float32, "semantics"),
        tf.TensorSpec((None, None, None, 3), tf.uint8, "queries"),
    ]
    archive.add_endpoint("serve", tf.function(serve, input_signature=signature, autograph=False))
    archive.write_out(str(folder), verbose=False)

    (folder / ABOUT).parent.mkdir()
    about = {
        "config": run.config.recipe(),
        "step": step,
        "pictures": dataclasses.asdict(run.pictures),
        "semantics": dataclasses.asdict(run.semantics),
    }
    storage.write_json(folder / ABOUT, FORMAT_VERSION, about)
