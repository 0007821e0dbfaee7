"""Trains a backbone as a plain classifier of the training classes."""

import itertools

import keras
from keras import ops

from am3_tf import kernels
from am3_tf.backbones.resnet12 import ResNet12
from am3_tf.config.train import TrainConfig
from am3_tf.data.crops import Crops
from am3_tf.kernels.portable import Tensor
from am3_tf.methods.base import Metrics, Objective, classification
from am3_tf.methods.muon import Muon
from am3_tf.records.reader import Split

WARM_UP = 0.02  # of the steps


def dense_classification(logits: Tensor, labels: Tensor) -> Metrics:
    """Every place of a picture must name its class (Lifchitz et al., 2019).

    Takes this replica's logits [B, h, w, C], and the labels of the whole batch.
    """
    scores = kernels.all_rows(ops.mean(ops.log_softmax(logits), axis=(1, 2)), labels.shape[0])
    loss = -ops.mean(ops.sum(scores * ops.one_hot(labels, scores.shape[-1]), axis=-1))
    return {"loss": loss, "accuracy": classification(scores, labels)["accuracy"]}


def pretraining(
    backbone: ResNet12, classifier: keras.layers.Dense, split: Split, config: TrainConfig
) -> list[Objective]:
    """One objective for each crop size. `classifier` has TURNS outputs for each class."""
    steps, optimizer = config.pretrain_steps, Muon(config.momentum)

    def loss(batch: dict[str, Tensor], seed: Tensor) -> Metrics:
        places = backbone.maps(batch["images"], training=True)
        return dense_classification(classifier(places), batch["labels"][0])

    def rate(step: int) -> float:
        return config.pretrain_rate * min((step + 1) / (WARM_UP * steps + 1), 1 - step / steps)

    variables = backbone.trainable_weights + classifier.trainable_weights
    spans = itertools.pairwise(round(at * steps) for at in (0, *config.crop_changes, 1))
    return [
        Objective(
            "pretrain", Crops(split, config, size), loss, variables, optimizer, range(*span), rate
        )
        for size, span in zip(config.crop_sizes, spans, strict=True)
    ]
