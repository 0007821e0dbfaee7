"""f-CLSWGAN (Xian et al., 2018): a conditional WGAN that generates a class's features."""

import math

import keras
import numpy as np
from keras import ops

from am3_tf import kernels
from am3_tf.kernels.portable import Tensor
from am3_tf.layers import noise
from am3_tf.layers.fitted import as_array
from am3_tf.methods.alignment import Alignment, Generative, Labelled, Prototypical, Stage
from am3_tf.methods.base import Metrics, classification
from am3_tf.records.reader import Split

HIDDEN, LEAK = 4096, 0.2
PENALTY, CRITIC_STEPS, CLASS_WEIGHT = 10.0, 5, 0.01
SOFTMAX_SHARE, SOFTMAX_RATE = 0.1, 0.01  # the first stage's share of the steps, and its rate
MEAN_OF = 8  # generated features stand for a class's vector in a prototype


class Gan(Alignment):
    """Works on features scaled to run from 0 to 1."""

    def build(self, input_shape: None = None) -> None:
        super().build()
        width, text, hidden = self.width, self.semantics_width, self.hidden(HIDDEN)
        self.low = self.add_weight((width,), "zeros", trainable=False, name="low")
        self.span = self.add_weight((width,), "ones", trainable=False, name="span")
        self.seen = self.dense("seen", width, self.classes, kernel_initializer="zeros")
        self.g_hidden = self.dense("g_hidden", 2 * text, hidden)
        # It starts in the middle of the range, where no output's ReLU is dead.
        self.g_output = self.dense(
            "g_output",
            hidden,
            width,
            activation="relu",
            kernel_initializer=keras.initializers.VarianceScaling(0.01),
            bias_initializer=keras.initializers.Constant(0.5),
        )
        self.d_hidden = self.dense("d_hidden", width + text, hidden)
        self.d_output = self.dense("d_output", hidden, 1, use_bias=False)  # a bias would cancel

    def fit(self, split: Split, classes: list[np.ndarray]) -> None:
        super().fit(split, classes)
        ends = [(x.min(0), x.max(0)) for x in (as_array(self.space(c)) for c in classes)]
        low, high = np.min(ends, axis=(0, 1)), np.max(ends, axis=(0, 1))
        self.low.assign(low)
        self.span.assign(np.maximum(high - low, 1e-6))

    def visual(self, x: Tensor) -> Tensor:
        return (x - self.low) / self.span

    def generate(self, z: Tensor, a: Tensor) -> Tensor:
        a = math.sqrt(self.semantics_width) * a  # as loud as the noise
        joined = ops.concatenate([z + ops.zeros_like(a), a + ops.zeros_like(z)], axis=-1)
        return self.g_output(ops.leaky_relu(self.g_hidden(joined), LEAK))

    def semantic_samples(self, a: Tensor, count: int) -> Tensor:
        z = ops.convert_to_tensor(noise.fixed(count, self.semantics_width))
        return self.generate(z, a[:, :, None])

    def semantic(self, a: Tensor) -> Tensor:
        return ops.mean(self.semantic_samples(a, MEAN_OF), axis=2)

    def critic_hidden(self, x: Tensor, a: Tensor) -> Tensor:
        return self.d_hidden(ops.concatenate([x - 0.5, a], axis=-1))

    def critic(self, x: Tensor, a: Tensor) -> Tensor:
        return ops.mean(self.d_output(ops.leaky_relu(self.critic_hidden(x, a), LEAK)))

    def critic_slope(self, x: Tensor, a: Tensor) -> Tensor:
        """The norm of the critic's gradient at each x, written out for its one hidden layer."""
        back = ops.where(self.critic_hidden(x, a) > 0, 1.0, LEAK) * self.d_output.kernel[:, 0]
        gradient = ops.matmul(back, ops.transpose(self.d_hidden.kernel[: self.width]))
        return ops.sqrt(ops.sum(ops.square(gradient), axis=-1) + 1e-12)

    def seen_loss(self, pairs: Labelled, seed: Tensor) -> Metrics:
        return classification(self.seen(self.visual(pairs.x) - 0.5), pairs.labels)

    def critic_loss(self, pairs: Labelled, seed: Tensor) -> Metrics:
        real, a = self.visual(pairs.x), pairs.a
        fake = self.generate(noise.normal(a, seed, "critic"), a)
        along = kernels.uniform((real.shape[0], 1), noise.salted(seed, "along"))
        slopes = self.critic_slope(along * real + (1 - along) * fake, a)
        gap, penalty = self.critic(real, a) - self.critic(fake, a), ops.mean(ops.square(slopes - 1))
        return {"loss": PENALTY * penalty - gap, "wasserstein": gap}

    def generator_loss(self, pairs: Labelled, seed: Tensor) -> Metrics:
        fake = self.generate(noise.normal(pairs.a, seed, "generator"), pairs.a)
        # A support set's class has no row in the softmax, and adds nothing.
        right = ops.one_hot(pairs.labels, self.classes)
        entropy = -ops.mean(ops.sum(right * ops.log_softmax(self.seen(fake - 0.5)), axis=-1))
        return {"loss": CLASS_WEIGHT * entropy - self.critic(fake, pairs.a), "entropy": entropy}

    def stages(self, steps: range) -> list[Stage]:
        def adam() -> keras.Optimizer:
            return keras.optimizers.Adam(beta_1=0.5)

        refitting = steps.start >= self.config.steps
        first = 0 if refitting else int(SOFTMAX_SHARE * len(steps))
        critic = self.d_hidden.weights + self.d_output.weights
        generator = self.g_hidden.weights + self.g_output.weights
        turns = steps[first:][::-CRITIC_STEPS][::-1]  # so that the generator has the last step
        return [
            Stage(
                "seen",
                self.seen_loss,
                self.seen.weights,
                adam(),
                steps[:first],
                SOFTMAX_RATE,
                False,
            ),
            Stage(
                "critic", self.critic_loss, critic, adam(), steps[first:], shapes_prototypes=False
            ),
            Stage("generator", self.generator_loss, generator, adam(), turns),
        ]


class FClswgan(Gan, Generative):
    def visual_samples(self, x: Tensor) -> Tensor:
        return self.visual(x)


class FClswganFsl(Gan, Prototypical):
    """Prototypes are in the critic's input space: means of real and generated features."""
