"""A SavedModel that classifies queries given any support set."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from am3_tf import storage
from am3_tf.methods.base import Method
from am3_tf.serving.decoding import fit
from am3_tf.serving.layout import ABOUT, FORMAT_VERSION
from am3_tf.training.checkpoints import os_errors
from am3_tf.training.run import Run

PICTURES = (None, None, None, 3), tf.uint8


def write(method: Method, run: Run, step: int, folder: Path) -> None:
    def prepared(inputs: tf.Tensor) -> tf.Tensor:
        return (inputs if run.features else fit(inputs, run.pictures))[None]

    def serve(
        support: tf.Tensor, support_labels: tf.Tensor, semantics: tf.Tensor, queries: tf.Tensor
    ) -> dict[str, tf.Tensor]:
        in_range = (support_labels >= 0) & (support_labels < tf.shape(semantics)[0])
        matched = tf.size(support_labels) == tf.shape(support)[0]
        rule = "support_labels must give each support picture its row of semantics, from 0"
        with tf.control_dependencies([tf.Assert(matched & tf.reduce_all(in_range), [rule])]):
            task = {
                "support": prepared(support),
                "support_labels": support_labels[None],
                "semantics": semantics[None],
                "queries": prepared(queries),
            }
        logits, description = method.classify(task, training=False)
        return {
            "logits": logits[0],
            "probabilities": tf.nn.softmax(logits[0]),
            "labels": tf.argmax(logits[0], -1, tf.int32),
            "lambda": description.mix[0],
        }

    form = ((None, run.features.width), tf.float32) if run.features else PICTURES
    signature = [
        tf.TensorSpec(*form, "support"),
        tf.TensorSpec((None,), tf.int32, "support_labels"),
        tf.TensorSpec((None, run.semantics.width), tf.float32, "semantics"),
        tf.TensorSpec(*form, "queries"),
    ]
    archive(method, run, step, folder, serve, signature, {})


def archive(
    method: Method,
    run: Run,
    step: int,
    folder: Path,
    serve: Callable[..., dict[str, tf.Tensor]],
    signature: list[tf.TensorSpec],
    facts: dict[str, Any],
) -> None:
    """Writes `serve` as the default signature, with `facts` and the run's own beside it."""
    model = keras.export.ExportArchive()
    model.track(method)
    model.add_endpoint("serve", tf.function(serve, input_signature=signature, autograph=False))
    with os_errors():
        model.write_out(str(folder), verbose=False)

    (folder / ABOUT).parent.mkdir()
    about = {
        "config": run.config.recipe(),
        "step": step,
        "pictures": dataclasses.asdict(run.pictures),
        "features": run.features and dataclasses.asdict(run.features) | {"pictures_dir": ""},
        "semantics": dataclasses.asdict(run.semantics),
    }
    storage.write_json(folder / ABOUT, FORMAT_VERSION, about | facts)
