"""Trains a plain baseline further on one support set, and then undoes that."""

from collections.abc import Iterator
from contextlib import contextmanager

import keras
import numpy as np
import tensorflow as tf

from am3_tf.data.sampling import Joined
from am3_tf.errors import UserError
from am3_tf.methods.base import Method
from am3_tf.records.reader import Split
from am3_tf.training.step import Update


class Refitting:
    def __init__(self, method: Method, strategy: tf.distribute.Strategy) -> None:
        self.method, self.strategy = method, strategy
        self.updates: list[Update] | None = None  # traced once, for every support set

    @contextmanager
    def on(self, train: Split, classes: list[np.ndarray], semantics: np.ndarray) -> Iterator[None]:
        """Takes the features and vectors of the training classes, followed by the new ones'."""
        config = self.method.config
        feed = Joined(train, classes, semantics, config.batch, config.seed)
        if self.updates is None:
            with self.strategy.scope():
                self.updates = [Update(o, self.strategy) for o in self.method.refitting(feed)]
        state: list[keras.Variable] = []
        for update in self.updates:
            state += [*update.variables, *update.objective.optimizer.variables]
        before = [variable.numpy() for variable in state]
        try:
            for step in sorted({step for u in self.updates for step in u.objective.steps}):
                batch = feed.draw(step).arrays
                for update in self.updates:
                    if step in update.objective.steps:
                        update(batch, (config.seed, step), config.learning_rate)
            yield
        except FloatingPointError:
            raise UserError(
                "The loss stopped being finite on a support set; "
                "start a new run with a lower --learning_rate."
            ) from None
        finally:
            for variable, value in zip(state, before, strict=True):
                variable.assign(value)
