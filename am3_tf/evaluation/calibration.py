"""From any method's logits to calibrated probabilities, fitted on validation tasks."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from keras import ops

from am3_tf import storage
from am3_tf.evaluation.evaluator import Scored
from am3_tf.evaluation.protocol import CALIBRATION_WAYS
from am3_tf.evaluation.regression import softmax_regression
from am3_tf.kernels.portable import Tensor
from am3_tf.methods.base import IMPOSSIBLE, Description

FORMAT_VERSION = 1
TRAITS = 11
OUTSIDERS = 0.25  # the share of queries that "none of these" expects
LEAST_GAIN = 0.01  # so that a fit on few tasks cannot turn the ranking round


def traits(description: Description) -> Tensor:
    """[N, TRAITS]: what makes one class's logits unlike another's, then the same of its task."""
    counts, mix = description.counts[0], description.mix[0]
    shown, known = ops.minimum(counts, 1.0), ops.cast(description.known[0], "float32")
    rarity = shown / ops.maximum(counts, 1.0)
    own = ops.stack([ops.ones_like(counts), rarity, 1 - shown, shown * (1 - mix)], axis=-1)
    ways = ops.maximum(ops.sum(known), 1.0)
    means = ops.sum(known[:, None] * own, axis=0, keepdims=True) / ways
    crowd = ops.log(ops.minimum(ways, CALIBRATION_WAYS)) * means
    shared = ops.concatenate([means[:, 1:], crowd], axis=-1)
    return ops.concatenate([own, shared * own[:, :1]], axis=-1)


@dataclasses.dataclass(frozen=True)
class Calibration:
    """A class's logit gets a gain and a bias, each linear in its traits. The default does nothing.

    `outsider` is a logistic regression on the best class, for "none of these".
    """

    gain: tuple[float, ...] = (1, *[0] * (TRAITS - 1))
    bias: tuple[float, ...] = (0,) * TRAITS
    outsider: tuple[float, ...] = ()
    step: int = 0  # of the weights that it was fitted to

    def logits(self, raw: Tensor, description: Description) -> Tensor:
        gain, bias = (
            ops.sum(traits(description) * np.array(w, np.float32), -1)
            for w in (self.gain, self.bias)
        )
        return ops.where(
            description.known[0], ops.maximum(gain, LEAST_GAIN) * raw + bias, IMPOSSIBLE
        )

    def evidence(self, raw: Tensor, description: Description) -> Tensor:
        """For each query: the best class's traits, alone and times its nearness, and its lead."""
        logits = self.logits(raw, description)
        best = ops.one_hot(ops.argmax(logits, axis=-1), ops.shape(logits)[-1])
        own, nearness = ops.matmul(best, traits(description)), ops.sum(best * raw, -1, True)
        lead = ops.max(ops.log_softmax(logits), -1, keepdims=True)
        return ops.concatenate([own, own * nearness, lead], axis=-1)

    def probabilities(self, raw: Tensor, description: Description, none_of_these: bool) -> Tensor:
        """From logits [Q, N]. With `none_of_these`, that is a last column."""
        within = ops.softmax(self.logits(raw, description))
        if not none_of_these:
            return within
        evidence = self.evidence(raw, description)
        none = ops.sigmoid(
            ops.sum(evidence * np.array(self.outsider, np.float32), -1, keepdims=True)
        )
        return ops.concatenate([(1 - none) * within, none], axis=-1)

    def save(self, path: Path) -> None:
        storage.write_json(path, FORMAT_VERSION, dataclasses.asdict(self))

    @classmethod
    def load(cls, path: Path, step: int) -> "Calibration | None":
        """None where the weights of that step have not been calibrated."""
        if not path.exists():
            return None
        with storage.read_json(path, FORMAT_VERSION) as stored:
            fits = (tuple(map(float, stored[name])) for name in ("gain", "bias", "outsider"))
            gain, bias, outsider = fits
            return cls(gain, bias, outsider, step) if stored["step"] == step else None


def calibrate(scored: Iterable[Scored], step: int) -> Calibration:
    """From each task's description, logits [Q, N] and query labels.

    Queries of a class that is not `known` are outsiders. Every task weighs the same.
    """
    tasks = []
    for description, raw, labels in scored:
        known = description.known[0]
        if (inside := known[labels]).any():
            tasks.append((description, raw * known, labels, inside))
    if not tasks:
        return Calibration(step=step)

    rows: list[tuple[Any, ...]] = []
    traits_of = tf.function(traits, autograph=False)
    for description, raw, labels, inside in tasks:
        own, count = traits_of(description).numpy(), inside.sum()
        inputs = np.concatenate(np.broadcast_arrays(raw[inside, :, None] * own, own), axis=-1)
        allowed = np.tile(description.known, (count, 1))
        rows.append((inputs, allowed, labels[inside], np.full(count, 1 / count)))
    plain = Calibration()
    fitted = regress(rows, np.array([*plain.gain, *plain.bias], float))
    result = Calibration(fitted[: len(plain.gain)], fitted[len(plain.gain) :], step=step)

    rows, evidence_of = [], tf.function(result.evidence, autograph=False)
    for description, raw, _, inside in tasks:
        if not inside.all():
            evidence = evidence_of(raw, description).numpy()
            shares = np.where(inside, (1 - OUTSIDERS) / inside.sum(), OUTSIDERS / (~inside).sum())
            inputs = np.stack([0 * evidence, evidence], axis=1)
            rows.append((inputs, np.ones((len(raw), 2), bool), (~inside).astype(int), shares))
    outsider = regress(rows, np.zeros(rows[0][0].shape[-1])) if rows else ()
    return dataclasses.replace(result, outsider=outsider)


def regress(tasks: list[tuple[Any, ...]], prior: np.ndarray) -> tuple[float, ...]:
    inputs, allowed, labels, shares = map(np.concatenate, zip(*tasks, strict=True))
    # A task's queries are far from independent, so it counts as only a few.
    return tuple(softmax_regression(inputs, allowed, labels, 30 * shares, prior).tolist())
