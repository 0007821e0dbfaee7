"""What the trainer, the evaluator and the export ask of a method."""

import abc
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from am3_tf.config.train import TrainConfig
from am3_tf.data.sampling import Sampler
from am3_tf.kernels.portable import Compute, Tensor
from am3_tf.records.reader import Split

Metrics = dict[str, Tensor]

PICTURES = ("support", "queries")  # of a task
IMPOSSIBLE = -1e30  # the logit of a class with nothing to go on; JSON has no infinity


class Description(NamedTuple):
    """All that a method keeps of a task's classes in order to score queries."""

    prototypes: Tensor  # [T, N, D]
    counts: Tensor  # [T, N] support pictures
    known: Tensor  # [T, N] whether there is anything to go on
    mix: Tensor  # [T, N] λ, the pictures' share in each prototype
    context: Any = ()  # whatever else the method's `score` needs
    unmixed: Any = ()  # what AM3 needs in order to mix anew for each query

    def possible(self, logits: Tensor) -> Tensor:
        return ops.where(self.known[:, None], logits, IMPOSSIBLE)

    def mixed(self, prototypes: Tensor, mix: Tensor, named: Tensor) -> "Description":
        """With the names mixed in, for the classes that have one."""
        return self._replace(
            prototypes=ops.where(named[..., None], prototypes, self.prototypes),
            mix=ops.where(named, mix, self.mix),
            known=ops.logical_or(named, self.known),
        )


def has_name(semantics: Tensor) -> Tensor:
    """[T, N]. A class vector of zeros stands for no name."""
    return ops.any(ops.not_equal(semantics, 0), axis=-1)


@dataclasses.dataclass(frozen=True)
class Objective:
    """One thing to minimize. The trainer adds the penalties of `variables` to the loss.

    `loss(batch, seed)` returns metrics, of which "loss" is the mean over the whole batch.
    `seed` is two integers: the run's seed and the step.
    At each of `steps`, the batch is the draw of `feed` with that index, and the learning
    rate is `rate(step)`, by default the run's. Objectives that share an optimizer share a name.

    An objective with `fit` trains on cached features. The trainer embeds the split once, calls
    `fit` with the result, and puts features in place of each batch's pictures. A resumed run
    calls `fit` again, so it must leave `variables` alone.
    """

    name: str
    feed: Sampler
    loss: Callable[[dict[str, Tensor], Tensor], Metrics]
    variables: Sequence[keras.Variable]
    optimizer: keras.Optimizer
    steps: Sequence[int]
    rate: Callable[[int], float] | None = None
    fit: Callable[[np.ndarray], None] | None = None


class Method(keras.layers.Layer, abc.ABC):
    """Pictures go through `embed`, and its results go to `describe` and `score`.

    None of the three keeps anything of a task. Each takes `training` by name and passes it on,
    because Keras does that only for `call`.
    """

    def __init__(
        self,
        config: TrainConfig,
        *,
        classes: int,
        semantics_width: int,
        compute: Compute,
        feature_width: int = 0,
    ) -> None:
        """`classes` counts the training classes. `feature_width` is for data of features."""
        super().__init__(name="method", dtype="float32")
        self.config, self.compute = config, compute
        self.classes, self.semantics_width = classes, semantics_width
        self.width = feature_width or config.widths[-1]  # of what the backbone gives

    #: Whether `embed` does the costly work, so that an evaluation should do it once a picture.
    embeds_once = True
    #: Otherwise, whether an evaluation may do `first_look` once a picture. `describe` then gets
    #: the pair of the support and that result.
    looks_first = False
    #: Pictures in one pass of an evaluation, so that its memory stays flat.
    chunk = 50
    #: Off, a method that reads class vectors goes by the pictures alone.
    use_names = True

    @abc.abstractmethod
    def embed(self, images: Tensor, *, training: bool) -> Tensor:
        """The work on pictures [T, M, H, W, 3] that does not depend on their task."""

    @abc.abstractmethod
    def describe(
        self, support: Tensor, labels: Tensor, semantics: Tensor, *, training: bool, seed: Tensor
    ) -> Description:
        """From embedded support [T, S, ...], its labels [T, S] and class vectors [T, N, E]."""

    @abc.abstractmethod
    def score(self, description: Description, queries: Tensor, *, training: bool) -> Tensor:
        """Logits [T, Q, N] of embedded queries [T, Q, ...]."""

    @abc.abstractmethod
    def objectives(self, split: Split) -> list[Objective]:
        """What to train, in the order that it runs within a step."""

    def first_look(self, support: Tensor, *, training: bool) -> Tensor:
        """With `looks_first`: work on embedded support that no task affects."""
        raise NotImplementedError

    def refitting(self, feed: Sampler) -> list[Objective]:
        """What the plain protocol trains further, on a `feed` that the support set has joined."""
        return []

    def classify(
        self, task: dict[str, Tensor], *, training: bool, seed: Tensor = None
    ) -> tuple[Tensor, Description]:
        """Logits and description for pictures in `support` and `queries`."""
        embedded = {name: self.embed(task[name], training=training) for name in PICTURES}
        return self.classify_embedded(task | embedded, training=training, seed=seed)

    def classify_embedded(
        self, task: dict[str, Tensor], *, training: bool, seed: Tensor = None
    ) -> tuple[Tensor, Description]:
        support = (task["support"], task["support_labels"], task["semantics"])
        description = self.describe(*support, training=training, seed=seed)
        return self.score(description, task["queries"], training=training), description

    def named_weights(self) -> dict[str, keras.Variable]:
        """Every weight and moving statistic, under the name that checkpoints give it."""
        return {weight.path.removeprefix(f"{self.name}/"): weight for weight in self.weights}


def classification(logits: Tensor, labels: Tensor) -> Metrics:
    losses = ops.sparse_categorical_crossentropy(labels, logits, from_logits=True)
    correct = ops.equal(ops.argmax(logits, axis=-1), ops.cast(labels, "int32"))
    return {"loss": ops.mean(losses), "accuracy": 100 * ops.mean(ops.cast(correct, "float32"))}
