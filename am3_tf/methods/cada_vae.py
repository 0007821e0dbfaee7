"""CADA-VAE (Schönfeld et al., 2019): a VAE for each modality, aligned in one latent space."""

import math
from typing import Any, NamedTuple

import keras
from keras import ops

from am3_tf.kernels.portable import Tensor
from am3_tf.layers import noise
from am3_tf.layers.normalized import Shape
from am3_tf.methods.alignment import Alignment, Generative, Labelled, Prototypical, Stage
from am3_tf.methods.base import Metrics

X_HIDDEN, A_HIDDEN = (1560, 1660), (1450, 665)  # of the encoder and the decoder
# Each term's last weight, and the shares of the training at which it starts and stops rising.
WARM_UPS = {"kl": (0.25, 0.0, 0.93), "cross": (2.37, 0.21, 0.75), "distance": (8.13, 0.06, 0.22)}


class Gaussian(NamedTuple):
    mean: Tensor
    log_variance: Tensor

    @property
    def deviation(self) -> Tensor:
        return ops.exp(self.log_variance / 2)

    def sample(self, normal: Tensor) -> Tensor:
        return self.mean + self.deviation * normal

    def kl(self) -> Tensor:
        """Its divergence from the standard normal."""
        terms = ops.square(self.mean) + ops.exp(self.log_variance) - 1 - self.log_variance
        return ops.sum(terms, axis=-1) / 2

    def distance(self, other: "Gaussian") -> Tensor:
        """The 2-Wasserstein distance."""
        gaps = ops.square(self.mean - other.mean) + ops.square(self.deviation - other.deviation)
        return ops.sqrt(ops.sum(gaps, axis=-1) + 1e-12)


class Vae(keras.layers.Layer):
    """Rows [..., width] of length 1. It works on them at a variance of 1 in each coordinate."""

    def __init__(self, hidden: tuple[int, int], latent_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.hidden, self.latent_size = hidden, latent_size

    def build(self, input_shape: Shape) -> None:
        def network(name: str, inputs: int, hidden: int, outputs: int) -> list[keras.Layer]:
            first = keras.layers.Dense(hidden, "relu", name=f"{name}0")
            small = keras.initializers.VarianceScaling(0.1)  # so that variances start near 1
            second = keras.layers.Dense(outputs, kernel_initializer=small, name=f"{name}1")
            first.build((None, inputs))
            second.build((None, hidden))
            return [first, second]

        width = input_shape[-1] or 0
        self.length = math.sqrt(width)
        self.encoder = network("encoder", width, self.hidden[0], 2 * self.latent_size)
        self.decoder = network("decoder", self.latent_size, self.hidden[1], width)

    def encode(self, rows: Tensor) -> Gaussian:
        return Gaussian(*ops.split(self.encoder[1](self.encoder[0](self.length * rows)), 2, -1))

    def error(self, latent: Tensor, rows: Tensor) -> Tensor:
        """The summed L1 error of decoding `latent` as `rows`."""
        decoded = self.decoder[1](self.decoder[0](latent))
        return ops.sum(ops.abs(decoded - self.length * rows), axis=-1)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "hidden": self.hidden, "latent_size": self.latent_size}


class AlignedVaes(Alignment):
    def build(self, input_shape: None = None) -> None:
        super().build()

        def vae(name: str, width: int, published: tuple[int, int]) -> Vae:
            hidden = self.hidden(published[0]), self.hidden(published[1])
            (layer := Vae(hidden, self.config.latent_size, name=name)).build((width,))
            return layer

        self.x_vae = vae("x_vae", self.width, X_HIDDEN)
        self.a_vae = vae("a_vae", self.semantics_width, A_HIDDEN)

    def visual(self, x: Tensor) -> Tensor:
        return self.x_vae.encode(x).mean

    def semantic(self, a: Tensor) -> Tensor:
        return self.a_vae.encode(a).mean

    def losses(self, pairs: Labelled, seed: Tensor) -> Metrics:
        x, a, first = pairs.x, pairs.a, self.config.pretrain_steps
        of_x, of_a = self.x_vae.encode(x), self.a_vae.encode(a)
        z_x = of_x.sample(noise.normal(of_x.mean, seed, "x"))
        z_a = of_a.sample(noise.normal(of_a.mean, seed, "a"))
        terms = {
            "reconstruction": self.x_vae.error(z_x, x) + self.a_vae.error(z_a, a),
            "cross": self.x_vae.error(z_a, x) + self.a_vae.error(z_x, a),
            "kl": of_x.kl() + of_a.kl(),
            "distance": of_x.distance(of_a),
        }
        terms = {name: ops.mean(values) for name, values in terms.items()}
        done = (ops.cast(seed[1], "float32") - first) / (self.config.steps - first)
        loss = terms["reconstruction"]
        for name, (weight, start, end) in WARM_UPS.items():
            loss += weight * ops.clip((done - start) / (end - start), 0, 1) * terms[name]
        return terms | {"loss": loss}

    def stages(self, steps: range) -> list[Stage]:
        optimizer = keras.optimizers.Adam(amsgrad=True)
        return [Stage("vae", self.losses, self.head_variables(), optimizer, steps)]


class CadaVae(AlignedVaes, Generative):
    def visual_samples(self, x: Tensor) -> Tensor:
        return self.x_vae.encode(x).sample(noise.fixed(x.shape[2], self.config.latent_size))

    def semantic_samples(self, a: Tensor, count: int) -> Tensor:
        return self.a_vae.encode(a[:, :, None]).sample(noise.fixed(count, self.config.latent_size))


class CadaVaeFsl(AlignedVaes, Prototypical):
    """Prototypes are the latent means."""
