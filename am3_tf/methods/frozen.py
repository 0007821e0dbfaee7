"""Methods on features that they cannot change.

Those come from the data itself, from a pretrained encoder, or from a ResNet-12 that a first stage
trains on whole classes.
"""

import abc
import math
from collections.abc import Callable

import keras
import numpy as np
from keras import ops

from am3_tf.backbones.pretrained import Pretrained
from am3_tf.data.crops import TURNS
from am3_tf.data.sampling import Episodes
from am3_tf.kernels.portable import Tensor
from am3_tf.layers.fitted import FeatureSpace
from am3_tf.methods.base import Description, Method, Metrics, Objective
from am3_tf.methods.optimizer import ClippedSGD
from am3_tf.methods.pretraining import pretraining
from am3_tf.methods.protonets import ProtoNets, resnet
from am3_tf.records.reader import Split

Fit = Callable[[np.ndarray], None]


class Frozen(Method):
    """A subclass adds a head, which takes what `embed` gives through `space`."""

    def build(self, input_shape: None = None) -> None:
        config = self.config
        if config.features:
            self.chunk = 1000
        elif config.backbone:
            self.backbone = Pretrained(
                config.backbone, config.backbone_size, dtype=self.compute.policy, name="backbone"
            )
            self.chunk, self.width = 16, int(self.backbone.width)
        else:
            self.chunk, self.backbone = 100, resnet(config, self.compute)
            self.classifier = keras.layers.Dense(
                self.classes * TURNS, kernel_initializer="zeros", name="classifier"
            )
            self.classifier.build((None, self.width))
        # Roots even out the ResNet's skewed activations, but cost an encoder's accuracy.
        roots = config.roots and not config.backbone
        self.space = FeatureSpace(config.whitening, roots, name="space")
        self.space.build((None, self.width))

    def embed(self, images: Tensor, *, training: bool) -> Tensor:
        if self.config.features:
            return ops.convert_to_tensor(images)
        if self.config.backbone:
            return self.backbone(images)
        tasks, count, *picture = ops.shape(images)
        pixels = ops.cast(ops.reshape(images, (-1, *picture)), "float32")
        views = []
        for i, size in enumerate(self.config.view_sizes):
            view = ops.image.resize(
                ops.flip(pixels, 2) if i % 2 else pixels, (size, size), data_format="channels_last"
            )
            view = ops.reshape(view, (tasks, count, size, size, 3))
            views.append(self.backbone(view, training=False))
        return ops.mean(ops.stack(views), axis=0)

    def named_weights(self) -> dict[str, keras.Variable]:
        """All but a pretrained encoder's own, which stay where they came from."""
        if not self.config.backbone:
            return super().named_weights()
        theirs = {id(weight) for weight in self.backbone.weights}
        ours = {k: v for k, v in super().named_weights().items() if id(v) not in theirs}
        return ours | {"backbone/fingerprint": self.backbone.fingerprint}

    def head_variables(self) -> list[keras.Variable]:
        return [
            weight
            for name, weight in self.named_weights().items()
            if weight.trainable and not name.startswith(("backbone/", "classifier/"))
        ]

    def fit(self, split: Split, classes: list[np.ndarray]) -> None:
        """Sets what has a closed form, from the features of each training class."""
        self.space.fit(classes)

    @abc.abstractmethod
    def head(self, split: Split, steps: range, fit: Fit) -> list[Objective]:
        """What to train on the cached features."""

    def objectives(self, split: Split) -> list[Objective]:
        config, fitted = self.config, False

        def fit(features: np.ndarray) -> None:
            nonlocal fitted
            if not fitted:  # each of the head's objectives asks
                self.fit(split, np.split(features, split.starts[1:-1]))
            fitted = True

        first = (
            pretraining(self.backbone, self.classifier, split, config) if config.pretrain else []
        )
        return [*first, *self.head(split, range(config.pretrain_steps, config.steps), fit)]


class FrozenProtoNets(Frozen, ProtoNets):
    """All that ProtoNets++ has left to learn is the scale."""

    def build(self, input_shape: None = None) -> None:
        super().build()
        self.log_gain = self.add_weight((), "zeros", name="log_gain")

    def length(self) -> float:
        """Of the features. This one matches the batch norm that ends the paper's g."""
        return math.sqrt(self.width)

    def describe(
        self, support: Tensor, labels: Tensor, semantics: Tensor, *, training: bool, seed: Tensor
    ) -> Description:
        support = self.length() * self.space(support)
        return super().describe(support, labels, semantics, training=training, seed=seed)

    def score(self, description: Description, queries: Tensor, *, training: bool) -> Tensor:
        return super().score(description, self.length() * self.space(queries), training=training)

    def scale(self) -> Tensor:
        return self.config.scale * ops.exp(self.log_gain) / self.length()

    def episode_loss(self, batch: dict[str, Tensor], seed: Tensor) -> Metrics:
        return self.episode_metrics(*self.classify_embedded(batch, training=True, seed=seed), batch)

    def episodes(self, split: Split) -> Episodes:
        return Episodes.for_training(split, self.config)

    def head(self, split: Split, steps: range, fit: Fit) -> list[Objective]:
        feed, variables = self.episodes(split), self.head_variables()
        optimizer = ClippedSGD(self.config)
        return [Objective("episode", feed, self.episode_loss, variables, optimizer, steps, fit=fit)]
