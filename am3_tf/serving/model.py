"""A run's trained method and its calibration, for one task at a time."""

import dataclasses
from pathlib import Path

import numpy as np
import tensorflow as tf

from am3_tf.console import note
from am3_tf.errors import UserError
from am3_tf.evaluation.calibration import Calibration
from am3_tf.kernels.portable import Compute
from am3_tf.methods.base import Description
from am3_tf.training import checkpoints
from am3_tf.training.run import Run


class Model:
    """Always float32, so that it answers as its export does."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.method, self.step = checkpoints.trained_method(run, run.weights_file(), Compute())
        self.calibration = Calibration.load(run.calibration, self.step)
        if not self.calibration:
            note(f"{run.folder} is not calibrated; `train` does that last, if it has validation.")
        pixels = tf.TensorSpec((None, run.pictures.size, run.pictures.size, 3), tf.uint8)
        self.embed = tf.function(
            lambda images: self.method.embed(images[None], training=False)[0],
            input_signature=[pixels],
            autograph=False,
        )
        self.answer = tf.function(self.probabilities, autograph=False, reduce_retracing=True)

    def stacked(self, rows: list[np.ndarray]) -> np.ndarray:
        """Rows of what `embed` gives, even where there are none."""
        spec = self.embed.get_concrete_function().structured_outputs
        return np.array(rows, spec.dtype.as_numpy_dtype).reshape(-1, *spec.shape[1:])

    def describe(self, classes: list[np.ndarray], vectors: np.ndarray) -> Description:
        """From each class's embedded support, and the classes' vectors."""
        labels = np.arange(len(classes), dtype=np.int32).repeat([len(c) for c in classes])
        task = (tf.constant(array[None]) for array in (np.concatenate(classes), labels, vectors))
        return self.method.describe(*task, training=False, seed=None)

    def probabilities(
        self, classes: Description, embedded: tf.Tensor, none_of_these: bool
    ) -> tf.Tensor:
        calibration = self.calibration or Calibration()
        logits = self.method.score(classes, embedded[None], training=False)[0]
        return calibration.probabilities(logits, classes, none_of_these)

    def check_none_of_these(self) -> None:
        if not (self.calibration and self.calibration.outsider):
            raise UserError(
                f'{self.run.folder} has not learned "none of these"; '
                "let `train` finish it with validation, or leave out --none_of_these."
            )

    def save(self, folder: Path) -> None:
        """As a run with only what prediction needs, which does not say where its data was."""
        config = dataclasses.replace(self.run.config, run_dir=folder)
        copy = dataclasses.replace(self.run, config=config)
        checkpoints.save(copy.chosen, self.method.named_weights(), step=self.step)
        if self.calibration:
            self.calibration.save(copy.calibration)
        copy.save(data_dir="")
