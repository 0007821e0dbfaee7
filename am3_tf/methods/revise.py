"""ReViSE (Tsai et al., 2017): two autoencoders, whose codes are matched and then ranked."""

import keras
from keras import ops

from am3_tf.kernels.portable import Tensor
from am3_tf.layers import noise
from am3_tf.methods.alignment import (
    Alignment,
    Compatibility,
    Labelled,
    Prototypical,
    Stage,
    ranking_loss,
)
from am3_tf.methods.base import Metrics

HIDDEN, HEAD, SHARPNESS = 512, 50, 32.0


def squared(x: Tensor) -> Tensor:
    return ops.sum(ops.square(x), axis=-1)


def mmd(p: Tensor, q: Tensor) -> Tensor:
    """The squared maximum mean discrepancy of two sets of rows, with kernel exp(−32‖p − q‖²)."""

    def kernel(u: Tensor, v: Tensor) -> Tensor:
        gaps = squared(u)[:, None] + squared(v) - 2 * ops.matmul(u, ops.transpose(v))
        return ops.mean(ops.exp(-SHARPNESS * ops.relu(gaps)))

    return kernel(p, p) + kernel(q, q) - 2 * kernel(p, q)


class Autoencoders(Alignment):
    def build(self, input_shape: None = None) -> None:
        super().build()
        width, text = self.width, self.semantics_width
        hidden, code, tanh = self.hidden(HIDDEN), self.config.latent_size, {"activation": "tanh"}
        self.x_hidden = self.dense("x_hidden", width, hidden, **tanh)
        self.x_code = self.dense("x_code", hidden, code, **tanh)
        self.x_unfold = self.dense("x_unfold", code, hidden, **tanh)
        self.x_output = self.dense("x_output", hidden, width)
        self.x_head = self.dense("x_head", code, HEAD, **tanh)
        self.a_code = self.dense("a_code", text, code, **tanh)
        self.a_output = self.dense("a_output", code, text)
        self.a_head = self.dense("a_head", code, HEAD, **tanh)

    def contraction(self, hidden: Tensor, code: Tensor, probe: Tensor) -> Tensor:
        """‖J·probe‖², whose mean over normal probes is the squared norm of the code's Jacobian."""
        moved = (1 - ops.square(hidden)) * ops.matmul(probe, self.x_hidden.kernel)
        return squared((1 - ops.square(code)) * ops.matmul(moved, self.x_code.kernel))

    def losses(self, pairs: Labelled, seed: Tensor) -> Metrics:
        config, (x, labels, table) = self.config, pairs
        hidden = self.x_hidden(x)
        x_code, a_code = self.x_code(hidden), self.a_code(table)
        scores = ops.matmul(self.x_head(x_code), ops.transpose(self.a_head(a_code)))
        ranking = ranking_loss(scores, labels, config.margin)
        contraction = ops.mean(self.contraction(hidden, x_code, noise.normal(x, seed, "probe")))
        reconstruction = ops.mean(squared(self.x_output(self.x_unfold(x_code)) - x))
        reconstruction += ops.mean(squared(self.a_output(a_code) - table))
        parts = {"ranking": ranking["loss"], "mmd": mmd(x_code, a_code)}
        parts |= {"reconstruction": reconstruction, "contraction": contraction}
        autoencoders = reconstruction + config.contraction_weight * contraction
        loss = ranking["loss"] + config.reconstruction_weight * autoencoders
        return ranking | parts | {"loss": loss + config.mmd_weight * parts["mmd"]}

    def stages(self, steps: range) -> list[Stage]:
        return [Stage("revise", self.losses, self.head_variables(), keras.optimizers.Adam(), steps)]


class Revise(Autoencoders, Compatibility):
    def visual(self, x: Tensor) -> Tensor:
        return self.x_head(self.x_code(self.x_hidden(x)))

    def semantic(self, a: Tensor) -> Tensor:
        return self.a_head(self.a_code(a))


class ReviseFsl(Autoencoders, Prototypical):
    """Prototypes are codes."""

    def visual(self, x: Tensor) -> Tensor:
        return self.x_code(self.x_hidden(x))

    def semantic(self, a: Tensor) -> Tensor:
        return self.a_code(a)
